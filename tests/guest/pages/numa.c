// SPDX-License-Identifier: MIT
/* Two nodes. The card is on node 1, and the narrow card on none. */
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

static void assert_is_on(const char *spec, int wanted)
{
	struct physbuf *buf = must_open(spec);

	cr_assert_geq(physbuf_node(buf), 0, "%s", spec);
	cr_assert(wanted < 0 || physbuf_node(buf) == wanted, "%s", spec);
	for (size_t offset = 0; offset < physbuf_size(buf); offset += 4096) {
		int node = -1;

		syscall(SYS_get_mempolicy, &node, NULL, 0, (char *)physbuf_data(buf) + offset,
			MPOL_F_NODE | MPOL_F_ADDR);
		if (node != physbuf_node(buf))
			cr_assert_fail("%s: offset %zu is on node %d", spec, offset, node);
	}
	physbuf_close(buf);
}

Test(numa, pages_come_from_the_node_that_is_named)
{
	assert_is_on("huge:8M,node=0", 0);
	assert_is_on("huge:8M,node=1", 1);
	assert_is_on("anon:8M,node=0", 0);
	assert_is_on("anon:8M,node=1", 1);
	assert_is_on("anon:1M,node=1", 1);
	assert_is_on("huge:8M,contiguous,node=1", 1);
	assert_is_on("anon:4M,contiguous,node=1", 1);
	assert_is_on("8M,near=" CARD, 1);
}

Test(numa, unplaced_pages_stay_together_and_the_node_is_found)
{
	assert_is_on("anon:32M", -1);
	assert_is_on("huge:32M", -1);
	assert_is_on("huge:8M,contiguous", -1);
	assert_is_on("8M,near=" NARROW_CARD, -1);
}

Test(numa, pages_on_both_nodes_have_no_node)
{
	struct physbuf *buf = must_open("huge:100M");

	cr_assert_eq(physbuf_node(buf), -1);
	physbuf_close(buf);
}

/* The whole pool has these pages, so mmap() alone would succeed. */
Test(numa, a_short_node_gives_its_own_command)
{
	struct physbuf *buf;

	assert_fails(physbuf_open(&buf, "huge:80M,node=1"), -ENOMEM,
		     "needs 40 free 2 MiB pages on node 1, has 32; echo 40 > "
		     "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages");
	assert_is_on("80M,node=1", 1);
	assert_fails(physbuf_open(&buf, "anon:4G,node=1"), -ENOMEM, "on node 1");
	assert_fails(physbuf_open(&buf, "1M,node=2"), -EINVAL, "one of 0-1");
	assert_pool_is_free();
}

Test(numa, a_named_buffer_is_not_moved)
{
	struct physbuf *buf;

	assert_is_on("anon:1M,name=placed,node=1", 1);
	assert_fails(physbuf_open(&buf, "anon,name=placed,node=0"), -EEXIST, "NUMA node");
	assert_is_on("anon,name=placed,node=1", 1);
	assert_ok(physbuf_unlink("placed"));
}
