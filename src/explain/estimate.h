/* SPDX-License-Identifier: MIT */
/*
 * The figures behind the costs of findings, for when nothing was measured on this machine. Unless
 * noted, each is from physbuf-performance(7), and a test compares the estimates with that page.
 */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

/* In bytes a second. The uncached memory that was measured is write-combining. */
#define PB_MEMCPY_CACHED 7.6e9
#define PB_MEMCPY_UNCACHED 29e6
#define PB_CUDA_MEMCPY_UNCACHED 13e6

/* pb_estimate_thread() - The bandwidth that each thread adds to a copy by the CPU. */
double pb_estimate_thread(const struct pb_facts *facts);

/*
 * pb_estimate_copy() - The bandwidth of a copy by the CPU, with the threads of its plan.
 *
 * Return: bytes a second; or 0 for writes to uncached memory, of which there is no measurement.
 */
double pb_estimate_copy(const struct pb_facts *facts);

/* pb_estimate_small_copies() - The bandwidth of copies of @facts->size to or from a GPU. */
double pb_estimate_small_copies(const struct pb_facts *facts, bool wait_for_each);

/* pb_estimate_registration() - The seconds that it takes to register @endpoint with CUDA. */
double pb_estimate_registration(const struct pb_endpoint_facts *endpoint);

/* pb_estimate_link() - The bandwidth of the link of the copy's GPU, or 0 if that is unknown. */
double pb_estimate_link(const struct pb_facts *facts);

/* pb_cost_of_uncached_reads() - Give as the cost how fast a program reads without the library. */
void pb_cost_of_uncached_reads(struct pb_finding *finding);
