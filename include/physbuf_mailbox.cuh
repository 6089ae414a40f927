/* SPDX-License-Identifier: MIT */
/*
 * The device-side interface to a mailbox. It is header-only. A port is one GPU thread's handle,
 * which it uses either to send or to receive. physbuf-mailbox(7) describes the memory layout, and
 * what CUDA does not guarantee.
 */
#ifndef PHYSBUF_MAILBOX_CUH
#define PHYSBUF_MAILBOX_CUH

#include <stdint.h>

struct physbuf_port {
	uint64_t missed; /* messages that were overwritten before they were received */

	/* The rest is private. */
	volatile uint64_t *words;
	uint32_t slots;
	uint32_t next;	/* the sequence number of the next message */
	uint32_t left;	/* how many more may be received after a stop */
	uint32_t lead;	/* cycles that a receive waits before its first poll */
	uint32_t poll;	/* cycles that the fastest timed poll took */
	uint32_t early; /* consecutive receives that needed a second poll */
	bool stopping;
	long long looked; /* the clock when the stop flag was last read */
};

enum physbuf_poll {
	PHYSBUF_POLL_EMPTY,
	PHYSBUF_POLL_MESSAGE,
	PHYSBUF_POLL_STOPPED,
};

/**
 * physbuf_port_open() - Open the mailbox at @memory, which comes from physbuf_gpu_pointer().
 *
 * Return: false if no mailbox was created there. The port must then not be used.
 */
__device__ static inline bool physbuf_port_open(struct physbuf_port *port, void *memory)
{
	const uint64_t signature = 0x00000001424d4250; /* "PBMB", then version 1 */

	*port = physbuf_port();
	port->words = static_cast<volatile uint64_t *>(memory);
	if (!memory || port->words[0] != signature)
		return false;
	port->slots = static_cast<uint32_t>(port->words[1]);
	port->next = 1;
	port->poll = 1 << 13;
	port->left = port->slots;
	return true;
}

/* Private: the slot of the next message. */
__device__ static inline volatile uint64_t *physbuf_port_slot_(const struct physbuf_port *port)
{
	return port->words + 8 + 2 * ((port->next - 1) & (port->slots - 1));
}

/* Private: each half of a message has the sequence number, so they may arrive in any order. */
__device__ static inline bool physbuf_port_take_(struct physbuf_port *port, uint64_t *message)
{
	for (uint32_t steps = 0;; steps++) {
		uint64_t low, high;
		int32_t ahead;

		asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
			     : "=l"(low), "=l"(high)
			     : "l"(physbuf_port_slot_(port))
			     : "memory");
		ahead = static_cast<int32_t>(static_cast<uint32_t>(low >> 32) - port->next);
		if (ahead < 0 || low >> 32 != high >> 32)
			return false;

		/* Overrun: skip to the oldest message left. Retry at most once for each slot. */
		if (static_cast<uint32_t>(ahead) >= port->slots && steps < port->slots) {
			port->missed += ahead - (port->slots - 1);
			port->next += ahead - (port->slots - 1);
			continue;
		}
		port->missed += ahead;
		port->next += static_cast<uint32_t>(ahead) + 1;
		*message = high << 32 | static_cast<uint32_t>(low);
		return true;
	}
}

/** physbuf_port_poll() - Receive the next message, if there is one. Never waits. */
__device__ static inline enum physbuf_poll physbuf_port_poll(struct physbuf_port *port,
							     uint64_t *message)
{
	/* Reading the stop flag costs as much as a poll, so do it only about every 2 ms. */
	const unsigned long long cycles_between_looks = 1 << 22;

	if (!port->stopping &&
	    static_cast<unsigned long long>(clock64() - port->looked) > cycles_between_looks) {
		port->looked = clock64();
		port->stopping = port->words[2] != 0;
		if (port->stopping)
			__threadfence_system();
	}
	if (port->left && physbuf_port_take_(port, message)) {
		port->left -= port->stopping;
		return PHYSBUF_POLL_MESSAGE;
	}
	if (!port->stopping)
		return PHYSBUF_POLL_EMPTY;
	port->left = 0;
	return PHYSBUF_POLL_STOPPED;
}

/* Private. */
__device__ static inline uint32_t physbuf_port_cycles_since_(uint32_t start)
{
	return static_cast<uint32_t>(clock64()) - start;
}

/*
 * Private. A poll of host memory takes a microsecond, and the GPU does not overlap two, so a poll
 * that comes just too early adds the latency of a second one. The delay before the first poll
 * (port->lead) grows by a step when that happens, and shrinks by a cycle with each message. A few
 * early polls may be noise, so the delay becomes long only after several in a row.
 */
__device__ static inline void physbuf_port_was_early_(struct physbuf_port *port, uint32_t poll)
{
	port->poll = min(port->poll, poll);
	if (port->early >= 3 || port->lead < port->poll * 5 / 8)
		port->lead = port->lead < port->poll ? port->lead + port->poll / 8 : 0;
}

/** physbuf_port_receive() - Wait for the next message. False once stopped and empty. */
__device__ static inline bool physbuf_port_receive(struct physbuf_port *port, uint64_t *message)
{
	uint32_t start = static_cast<uint32_t>(clock64());
	enum physbuf_poll result;
	bool early = false;

	while (physbuf_port_cycles_since_(start) < port->lead)
		continue;
	result = physbuf_port_poll(port, message);
	if (result == PHYSBUF_POLL_EMPTY) {
		uint32_t poll = physbuf_port_cycles_since_(start) - port->lead;

		result = physbuf_port_poll(port, message);
		early = result == PHYSBUF_POLL_MESSAGE;
		if (early)
			physbuf_port_was_early_(port, poll);
	}
	port->early = early ? port->early + 1 : 0;
	port->lead -= port->lead > 0;

	while (result == PHYSBUF_POLL_EMPTY)
		result = physbuf_port_poll(port, message);
	return result == PHYSBUF_POLL_MESSAGE;
}

/**
 * physbuf_port_send() - Send @message without waiting. If full, overwrite the oldest message.
 *
 * If the message announces other data, call __threadfence_system() first.
 */
__device__ static inline void physbuf_port_send(struct physbuf_port *port, uint64_t message)
{
	uint64_t number = static_cast<uint64_t>(port->next) << 32;

	asm volatile("st.volatile.v2.u64 [%0], {%1, %2};"
		     :
		     : "l"(physbuf_port_slot_(port)), "l"(number | static_cast<uint32_t>(message)),
		       "l"(number | message >> 32)
		     : "memory");
	port->next++;
}

/** physbuf_port_stop() - Tell the receiver to stop after the messages that were sent. */
__device__ static inline void physbuf_port_stop(struct physbuf_port *port)
{
	__threadfence_system();
	port->words[2] = 1;
}

#endif /* PHYSBUF_MAILBOX_CUH */
