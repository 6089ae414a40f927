/* SPDX-License-Identifier: MIT */
/*
 * packets SOURCE WORD...
 * Sends to a udp:// SOURCE of "physbuf capture". support/packets.h has the words, and there are:
 *
 * merge=N    Send up to N datagrams in one message, which loopback delivers merged.
 * empty      Send a datagram of no bytes.
 */
#include <err.h>
#include <netinet/udp.h>

#include "bench/must.h"
#include "support/packets.h"

#ifndef UDP_SEGMENT
#define UDP_SEGMENT 103
#endif

static int fd;
static char message[PB_DATAGRAM_MAX];
static size_t filled, segment, count;
static uint64_t merge = 1;

static void flush(void)
{
	int size = count > 1 ? (int)segment : 0;

	if (count && (setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &size, sizeof(size)) ||
		      send(fd, message, filled, 0) < 0))
		err(1, "cannot send");
	filled = count = 0;
}

/* Only the last datagram of a message may be shorter. */
static void add(const char *datagram, size_t size)
{
	if (size > segment)
		flush();
	if (!count++)
		segment = size;
	memcpy(message + filled, datagram, size);
	filled += size;
	if (count >= merge || size < segment)
		flush();
}

int main(int argc, char **argv)
{
	struct sender sender = { .send = add };
	struct pb_udp_spec spec;

	if (argc < 3 || strncmp(argv[1], PB_UDP_PREFIX, strlen(PB_UDP_PREFIX)) != 0)
		errx(2, "wrong arguments; see the top of tests/cli/packets.c");
	must(pb_udp_spec_parse(&spec, argv[1] + strlen(PB_UDP_PREFIX)));
	sender.format = spec.format;
	if (spec.zone[0])
		spec.address.v6.sin6_scope_id = if_nametoindex(spec.zone);
	fd = socket(spec.address.any.sa_family, SOCK_DGRAM, 0);
	if (fd < 0 || connect(fd, &spec.address.any, sizeof(spec.address)))
		err(1, "cannot connect");

	for (int i = 2; i < argc; i++) {
		if (is_setting(argv[i], "merge", &merge)) {
			flush();
		} else if (!strcmp(argv[i], "empty")) {
			flush();
			add("", 0);
		} else if (!sender_obey(&sender, argv[i])) {
			errx(2, "unknown word %s", argv[i]);
		}
	}
	flush();
	return 0;
}
