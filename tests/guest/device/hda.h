/* SPDX-License-Identifier: MIT */
/*
 * The first input stream of QEMU's HD Audio controller. It is a free-running card with a cyclic
 * descriptor list, and device.sh makes it capture a 32-bit counter.
 */
#pragma once

#include <physbuf.h>

#define HDA "0000:00:05.0" /* as in device.sh */

#define HDA_GLOBAL_CONTROL 0x08
#define HDA_VERB 0x60
#define HDA_VERB_STATUS 0x68
#define HDA_CONTROL 0x80
#define HDA_POSITION 0x84 /* in bytes. It wraps at the ring's end */
#define HDA_RING_SIZE 0x88
#define HDA_LAST_DESCRIPTOR 0x8c
#define HDA_LIST_LOW 0x98
#define HDA_LIST_HIGH 0x9c

#define HDA_RUN 2
#define HDA_STREAM(number) ((number) << 20)

#define hda_register(registers, bits, offset) \
	(*(volatile uint##bits##_t *)((char *)physbuf_data(registers) + (offset)))

struct hda_descriptor {
	uint64_t address;
	uint32_t size, flags;
};

static inline void hda_stop(struct physbuf *registers)
{
	hda_register(registers, 32, HDA_CONTROL) = HDA_STREAM(1);
}

/* A killed program may have left the stream running. */
static inline void hda_reset(struct physbuf *registers)
{
	hda_stop(registers);
	hda_register(registers, 32, HDA_GLOBAL_CONTROL) = 0;
	hda_register(registers, 32, HDA_GLOBAL_CONTROL) = 1;
}

static inline void hda_send_verb(struct physbuf *registers, uint32_t verb)
{
	hda_register(registers, 32, HDA_VERB) = verb;
	hda_register(registers, 16, HDA_VERB_STATUS) = 3; /* QEMU runs it at once */
}

/* Describe @buf in @list, both of which are mapped for the card. Returns 0 or a negative errno. */
static inline int hda_prepare(struct physbuf *registers, struct physbuf *list, struct physbuf *buf)
{
	struct hda_descriptor *descriptors = physbuf_data(list);
	struct physbuf_extent extent;
	uint16_t count = 0;
	int ret;

	for (size_t offset = 0; offset < physbuf_size(buf); offset += extent.size) {
		ret = physbuf_bus_extent(buf, HDA, offset, &extent);
		if (ret)
			return ret;
		descriptors[count++] =
			(struct hda_descriptor){ extent.address, (uint32_t)extent.size, 0 };
	}
	ret = physbuf_bus_extent(list, HDA, 0, &extent);
	if (ret)
		return ret;
	hda_register(registers, 32, HDA_LIST_LOW) = (uint32_t)extent.address;
	hda_register(registers, 32, HDA_LIST_HIGH) = (uint32_t)(extent.address >> 32);
	hda_register(registers, 16, HDA_LAST_DESCRIPTOR) = count - 1;
	hda_register(registers, 32, HDA_RING_SIZE) = (uint32_t)physbuf_size(buf);

	/* Each change of format makes QEMU open its input again, so the counter starts at 0. */
	hda_send_verb(registers, 0x420011);
	hda_send_verb(registers, 0x420811); /* 96 kHz, 16 bits, 2 channels */
	hda_send_verb(registers, 0x470610); /* the codec sends stream 1 */
	return 0;
}

static inline void hda_run(struct physbuf *registers)
{
	hda_register(registers, 32, HDA_CONTROL) = HDA_STREAM(1) | HDA_RUN;
}

/* Listen to a stream that nothing sends. Unlike a stop, this keeps the position and the counter. */
static inline void hda_idle(struct physbuf *registers)
{
	hda_register(registers, 32, HDA_CONTROL) = HDA_STREAM(2) | HDA_RUN;
}
