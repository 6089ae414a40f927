/* SPDX-License-Identifier: MIT */
/* The stream that the peer writes or expects. It is many times as long as the ring. */
#pragma once

#define PEER_RING_SIZE ((size_t)256 << 10)
#define PEER_BLOCK ((size_t)24000) /* so that some blocks wrap around */
#define PEER_TOTAL (200 * PEER_BLOCK)
