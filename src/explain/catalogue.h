/* SPDX-License-Identifier: MIT */
/*
 * The catalogue: the only list of finding ids, for reports, "doctor" and "reserve --check".
 *
 * To add a finding, add a row here, raise it with pb_report_add() in a check, and describe it in
 * the man page of its scope. A released id never changes.
 */
#pragma once

#include <physbuf.h>

enum pb_finding_scope {
	PB_SCOPE_COPY,	  /* explain/check_*.c; physbuf-findings(7) */
	PB_SCOPE_CMDLINE, /* setup/cmdline_check.c; physbuf-doctor(7) */
	PB_SCOPE_BOOT,	  /* cli/reserve_check.c; physbuf-boot(7) */
	PB_SCOPE_MACHINE, /* setup/doctor_check*.c; physbuf-doctor(7) */
};

/* ROW(constant, id, scope, default severity). A kernel command line with a problem is harmful. */
#define PB_CATALOGUE(ROW)                                                               \
	ROW(PB_FINDING_UNCACHED_O_SYNC, "uncached-o-sync", COPY, PROBLEM)               \
	ROW(PB_FINDING_UNCACHED_OVERLAP, "uncached-overlap", COPY, PROBLEM)             \
	ROW(PB_FINDING_UNCACHED_MTRR, "uncached-mtrr", COPY, PROBLEM)                   \
	ROW(PB_FINDING_UNCACHED_BAR, "uncached-bar", COPY, PROBLEM)                     \
	ROW(PB_FINDING_UNCACHED_DEVICE_MEMORY, "uncached-device-memory", COPY, PROBLEM) \
	ROW(PB_FINDING_UNCACHED_DRIVER, "uncached-driver", COPY, PROBLEM)               \
	ROW(PB_FINDING_UNCACHED_UNEXPLAINED, "uncached-unexplained", COPY, PROBLEM)     \
	ROW(PB_FINDING_WRITE_COMBINING_READ, "write-combining-read", COPY, PROBLEM)     \
	ROW(PB_FINDING_CACHE_UNKNOWN, "cache-unknown", COPY, WARNING)                   \
	ROW(PB_FINDING_CACHE_NOT_GRANTED, "cache-not-granted", COPY, NOTE)              \
	ROW(PB_FINDING_NOT_WRAPPED, "not-wrapped", COPY, WARNING)                       \
	ROW(PB_FINDING_NOT_REGISTERED, "not-registered", COPY, WARNING)                 \
	ROW(PB_FINDING_REGISTRATION_REFUSED, "registration-refused", COPY, WARNING)     \
	ROW(PB_FINDING_NOT_PREPARED, "not-prepared", COPY, NOTE)                        \
	ROW(PB_FINDING_SMALL_PAGES, "small-pages", COPY, WARNING)                       \
	ROW(PB_FINDING_WRONG_NODE, "wrong-node", COPY, WARNING)                         \
	ROW(PB_FINDING_FEW_CPUS, "few-cpus", COPY, WARNING)                             \
	ROW(PB_FINDING_SMALL_PIECES, "small-pieces", COPY, WARNING)                     \
	ROW(PB_FINDING_NO_GATHER_KERNEL, "no-gather-kernel", COPY, WARNING)             \
	ROW(PB_FINDING_ASYNC_BLOCKS, "async-blocks", COPY, NOTE)                        \
	ROW(PB_FINDING_LINK_NARROW, "link-narrow", COPY, WARNING)                       \
	ROW(PB_FINDING_LINK_SLOW, "link-slow", COPY, WARNING)                           \
	ROW(PB_FINDING_GPU_NO_OVERLAP, "gpu-no-overlap", COPY, WARNING)                 \
	ROW(PB_FINDING_GPU_NO_PEER_ACCESS, "gpu-no-peer-access", COPY, WARNING)         \
	ROW(PB_FINDING_MEMMAP_NO_ADDRESS, "memmap-no-address", CMDLINE, PROBLEM)        \
	ROW(PB_FINDING_MEM_MISREAD, "mem-misread", CMDLINE, PROBLEM)                    \
	ROW(PB_FINDING_MEMMAP_NOT_RAM, "memmap-not-ram", CMDLINE, PROBLEM)              \
	ROW(PB_FINDING_MEMMAP_INVENTS_RAM, "memmap-invents-ram", CMDLINE, PROBLEM)      \
	ROW(PB_FINDING_MEMMAP_OVER_KERNEL, "memmap-over-kernel", CMDLINE, PROBLEM)      \
	ROW(PB_FINDING_MEM_TOO_LITTLE, "mem-too-little", CMDLINE, PROBLEM)              \
	ROW(PB_FINDING_MEMMAP_UNREADABLE, "memmap-unreadable", CMDLINE, WARNING)        \
	ROW(PB_FINDING_MEMMAP_UNSEEN, "memmap-unseen", CMDLINE, WARNING)                \
	ROW(PB_FINDING_MEMMAP_TRAILING_TEXT, "memmap-trailing-text", CMDLINE, WARNING)  \
	ROW(PB_FINDING_MEMMAP_OCTAL, "memmap-octal", CMDLINE, WARNING)                  \
	ROW(PB_FINDING_MEMMAP_ADDS_RAM, "memmap-adds-ram", CMDLINE, WARNING)            \
	ROW(PB_FINDING_MEMMAP_NO_EFFECT, "memmap-no-effect", CMDLINE, WARNING)          \
	ROW(PB_FINDING_MEMMAP_UNALIGNED, "memmap-unaligned", CMDLINE, WARNING)          \
	ROW(PB_FINDING_MEMMAP_KASLR, "memmap-kaslr", CMDLINE, WARNING)                  \
	ROW(PB_FINDING_MEMMAP_BUSY_TYPE, "memmap-busy-type", CMDLINE, WARNING)          \
	ROW(PB_FINDING_MEM_PADDING, "mem-padding", CMDLINE, WARNING)                    \
	ROW(PB_FINDING_MEMMAP_EXACTMAP, "memmap-exactmap", CMDLINE, WARNING)            \
	ROW(PB_FINDING_MEMMAP_UNSUPPORTED, "memmap-unsupported", CMDLINE, WARNING)      \
	ROW(PB_FINDING_LINE_TOO_LONG, "line-too-long", CMDLINE, WARNING)                \
	ROW(PB_FINDING_HUGEPAGES_IGNORED, "hugepages-ignored", CMDLINE, WARNING)        \
	ROW(PB_FINDING_MEMMAP_OVERRIDDEN, "memmap-overridden", BOOT, WARNING)           \
	ROW(PB_FINDING_MEMMAP_DROPPED, "memmap-dropped", BOOT, WARNING)                 \
	ROW(PB_FINDING_MEMMAP_NOT_IN_ENTRIES, "memmap-not-in-entries", BOOT, WARNING)   \
	ROW(PB_FINDING_RESERVATION_INVADED, "reservation-invaded", MACHINE, PROBLEM)    \
	ROW(PB_FINDING_RESERVATION_UNCACHED, "reservation-uncached", MACHINE, WARNING)  \
	ROW(PB_FINDING_DT_NODES_IGNORED, "dt-nodes-ignored", MACHINE, PROBLEM)          \
	ROW(PB_FINDING_DT_MEM_LIMIT, "dt-mem-limit", MACHINE, NOTE)                     \
	ROW(PB_FINDING_PMEM_NOT_DAX, "pmem-not-dax", MACHINE, WARNING)                  \
	ROW(PB_FINDING_DAX_NO_DRIVER, "dax-no-driver", MACHINE, WARNING)                \
	ROW(PB_FINDING_DAX_SYSTEM_RAM, "dax-system-ram", MACHINE, NOTE)                 \
	ROW(PB_FINDING_IOMMU_TRANSLATES, "iommu-translates", MACHINE, WARNING)          \
	ROW(PB_FINDING_DEVMEM_NOT_BUILT, "devmem-not-built", MACHINE, PROBLEM)          \
	ROW(PB_FINDING_DEVMEM_NODE_MISSING, "devmem-node-missing", MACHINE, PROBLEM)    \
	ROW(PB_FINDING_DEVMEM_LOCKDOWN, "devmem-lockdown", MACHINE, PROBLEM)            \
	ROW(PB_FINDING_DEVMEM_FORBIDDEN, "devmem-forbidden", MACHINE, PROBLEM)          \
	ROW(PB_FINDING_KERNEL_TOO_OLD, "kernel-too-old", MACHINE, PROBLEM)              \
	ROW(PB_FINDING_HUGE_POOL_EMPTY, "huge-pool-empty", MACHINE, NOTE)               \
	ROW(PB_FINDING_HUGE_POOL_EXHAUSTED, "huge-pool-exhausted", MACHINE, WARNING)    \
	ROW(PB_FINDING_HUGE_CGROUP_LIMIT, "huge-cgroup-limit", MACHINE, WARNING)        \
	ROW(PB_FINDING_HUGE_LEFTOVER_FILES, "huge-leftover-files", MACHINE, WARNING)    \
	ROW(PB_FINDING_HUGE_NAMED_IDLE, "huge-named-idle", MACHINE, NOTE)               \
	ROW(PB_FINDING_THP_DISABLED, "thp-disabled", MACHINE, WARNING)                  \
	ROW(PB_FINDING_MEMLOCK_LOW, "memlock-low", MACHINE, WARNING)                    \
	ROW(PB_FINDING_IO_URING_DISABLED, "io-uring-disabled", MACHINE, WARNING)        \
	ROW(PB_FINDING_DRIVER_NO_IO_MEMORY, "driver-no-io-memory", MACHINE, WARNING)    \
	ROW(PB_FINDING_DRIVER_CLOSED_MODULE, "driver-closed-module", MACHINE, NOTE)     \
	ROW(PB_FINDING_CUDA_UNAVAILABLE, "cuda-unavailable", MACHINE, WARNING)          \
	ROW(PB_FINDING_CUDA_SLOW_START, "cuda-slow-start", MACHINE, NOTE)               \
	ROW(PB_FINDING_GPU_LINK_NARROW, "gpu-link-narrow", MACHINE, WARNING)            \
	ROW(PB_FINDING_GPU_LINK_SLOW, "gpu-link-slow", MACHINE, WARNING)                \
	ROW(PB_FINDING_GPU_CANNOT_REGISTER, "gpu-cannot-register", MACHINE, WARNING)    \
	ROW(PB_FINDING_GPU_ONE_COPY_ENGINE, "gpu-one-copy-engine", MACHINE, NOTE)       \
	ROW(PB_FINDING_GPU_NO_GPUDIRECT, "gpu-no-gpudirect", MACHINE, NOTE)             \
	ROW(PB_FINDING_GPU_BAR1_SMALL, "gpu-bar1-small", MACHINE, NOTE)                 \
	ROW(PB_FINDING_GPU_PERSISTENCE_OFF, "gpu-persistence-off", MACHINE, NOTE)       \
	ROW(PB_FINDING_NOT_ROOT, "not-root", MACHINE, NOTE)                             \
	ROW(PB_FINDING_FACTS_UNREAD, "facts-unread", MACHINE, NOTE)

#define PB_CATALOGUE_CONSTANT(constant, ...) constant,

enum pb_finding_id {
	PB_CATALOGUE(PB_CATALOGUE_CONSTANT) /* one for each row */
	PB_FINDING_COUNT
};

/* The rows as a table, which report.c defines. */
struct pb_catalogue_row {
	const char *id;
	enum pb_finding_scope scope;
	enum physbuf_severity severity;
};

extern const struct pb_catalogue_row pb_catalogue[PB_FINDING_COUNT];
