/* SPDX-License-Identifier: MIT */
/*
 * Attaching by name, a ring's status, and replacing and removing rings. Other users need a guest.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "ring/ring.h"
#include "source/pages/pages.h"
#include "support/eventually.h"
#include "support/ring.h"

static char name[32], options[128], file[64];
static struct physbuf_ring *attached;
static struct physbuf_ring_info info;

static void set_up(void)
{
	snprintf(name, sizeof(name), "attach-%d", getpid());
	snprintf(file, sizeof(file), "/tmp/physbuf-%s", name);
}

static void tear_down(void)
{
	physbuf_ring_close(attached);
	close_ring();
	physbuf_ring_remove(name, true);
	physbuf_unlink(name);
	unlink(file);
}

TestSuite(ring_attach, .init = set_up, .fini = tear_down, .timeout = 300);

static void create(const char *more_options, const char *header)
{
	snprintf(options, sizeof(options), "name=%s%s", name, more_options);
	require(buf || !physbuf_openf(&buf, "anon:%zu,name=%s", RING, name));
	require(!physbuf_ring_create_ex(&ring, buf, options, header));
}

static void attach(size_t block_size, enum physbuf_reader_mode mode)
{
	assert_ok(physbuf_ring_attach(&attached, name));
	assert_ok(physbuf_reader_open(&reader, attached, block_size, mode));
}

static void detach(void)
{
	physbuf_reader_close(reader);
	physbuf_ring_close(attached);
	reader = NULL;
	attached = NULL;
}

/* Run @body in a child, which then waits to be killed. */
static pid_t spawn(void (*body)(void))
{
	int ready[2];
	pid_t child;
	char byte;

	cr_assert_eq(pipe(ready), 0);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		body();
		require(write(ready[1], "", 1) == 1);
		for (;;)
			pause();
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return child;
}

static void kill_child(pid_t child)
{
	kill(child, SIGKILL);
	cr_assert_eq(waitpid(child, NULL, 0), child);
}

static bool exists(const struct pb_shm_name *id)
{
	char path[PATH_MAX];

	return !pb_shm_path(path, id) && !access(path, F_OK);
}

Test(ring_attach, the_name_gives_the_memory_the_header_and_the_frames)
{
	char owned[64], control[PB_NAME_MAX + 1];

	assert_fails(physbuf_ring_attach(&attached, name), -ENOENT, "no ring named");
	assert_fails(physbuf_ring_attach(&attached, "no-such-user/adc"), -ENOENT, "no user");
	assert_fails(physbuf_ring_attach(&attached, "0/a/b"), -EINVAL, "valid name");
	assert_fails(physbuf_ring_attach(&attached, NULL), -EINVAL, "NULL");
	create(",frames=4", "datatype=ci16_le\n");
	snprintf(owned, sizeof(owned), "%u/%s", geteuid(), name);
	assert_ok(physbuf_ring_attach(&attached, owned));
	assert_ok(physbuf_reader_open(&reader, attached, 0, PHYSBUF_READER_HOLDS));
	cr_assert_str_eq(physbuf_ring_header(attached, "datatype"), "ci16_le");
	cr_assert(physbuf_flags(physbuf_ring_buffer(attached)) & PHYSBUF_READONLY);
	assert_fails(physbuf_ring_claim(attached, &span, 8, 0), -EBADF, "only reads");
	for (uint64_t i = 0; i < 3; i++) {
		write_frame(0, 3 * BLOCK, 4);
		read_span(i * 3 * BLOCK, 3 * BLOCK, 4);
	}
	strcpy(control, ring->map.control_name);
	cr_assert(exists(PB_RING_FILE(PB_CONTROL_KIND, control)));
	physbuf_ring_close(ring);
	ring = NULL;
	detach();
	cr_assert(!exists(PB_RING_FILE(PB_CONTROL_KIND, control)) &&
		  !exists(PB_RING_FILE(PB_DESCRIPTION_KIND, name)));
}

static void make_file(void)
{
	int fd = open(file, O_RDWR | O_CREAT | O_EXCL, 0600);

	cr_assert_eq(ftruncate(fd, 2 * RING), 0);
	close(fd);
}

Test(ring_attach, it_works_on_a_part_of_a_file_and_with_the_old_constructor)
{
	make_file();
	assert_ok(physbuf_openf(&buf, "file:%s,offset=8200,size=%zu", file, RING));
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	attach(BLOCK, PHYSBUF_READER_HOLDS);
	cr_assert_str_eq(physbuf_ring_header(attached, NULL), "");
	write_blocks(1, BLOCK);
	read_block(0, 0);
	detach();

	unlink(file);
	assert_fails(physbuf_ring_attach(&attached, name), -ENOENT, file);
	make_file();
	assert_fails(physbuf_ring_attach(&attached, name), -ENOENT, "no longer the file");
}

Test(ring_attach, memory_without_a_path_is_reported)
{
	close(open_shareable(&buf, RING));
	create("", NULL);
	assert_fails(physbuf_ring_attach(&attached, name), -EOPNOTSUPP, "add name=");
	assert_ok(physbuf_ring_stat(name, &info));
}

static void *write_for_ever(void *unused)
{
	while (!physbuf_ring_claim(ring, &span, 1024, -1)) {
		stream_fill(span.data, span.size, span.position);
		require(!physbuf_ring_publish(ring, span.position + span.size));
		usleep(100);
	}
	return unused;
}

static void start_writer(void)
{
	pthread_t thread;

	create("", "sample_rate=100000");
	require(!pthread_create(&thread, NULL, write_for_ever, NULL));
}

Test(ring_attach, a_late_reader_saves_the_last_second_while_the_writer_runs_on)
{
	pid_t writer = spawn(start_writer);
	uint64_t second, trigger;

	eventually(!physbuf_ring_stat(name, &info) && info.position >= 2 * RING);

	attach(1000, PHYSBUF_READER_HOLDS);
	second = strtoull(physbuf_ring_header(attached, "sample_rate"), NULL, 10);
	assert_ok(physbuf_ring_status(attached, &info));
	trigger = pb_round_down(info.readers[0].position, 1000);
	assert_ok(physbuf_reader_seek(reader, trigger - second));
	for (uint64_t at = trigger - second; at < trigger + 2 * RING; at += 1000) {
		assert_ok(physbuf_reader_acquire(reader, &span, 60000));
		cr_assert(span.position == at && !span.skipped && span_matches(&span));
		assert_ok(physbuf_reader_release(reader, &span));
	}
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	kill_child(writer);
}

static void open_two_readers(void)
{
	require(!physbuf_ring_attach(&attached, name));
	require(!physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_HOLDS));
	require(!physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_LOSSY));
}

Test(ring_attach, the_status_has_each_living_reader_with_its_lag_and_loss)
{
	pid_t child;

	create(",frames=16,max_frame=64K", NULL);
	assert_ok(physbuf_reader_open(&reader, ring, 0, PHYSBUF_READER_LOSSY));
	for (int i = 0; i < 6; i++)
		write_frame(0, BLOCK, 1);
	read_span(2 * BLOCK, BLOCK, 2 * BLOCK + 3);
	child = spawn(open_two_readers);
	write_frame(0, 8, 0);

	assert_ok(physbuf_ring_status(ring, &info));
	cr_assert_str_eq(info.name, name);
	cr_assert(info.owner == geteuid() && info.writer_pid == getpid() && info.size == RING);
	cr_assert(info.state == PHYSBUF_RING_RUNNING && info.position == 6 * BLOCK + 8);
	cr_assert(info.frames == 7 && info.missing == 6 && info.frame_records == 16);
	cr_assert(info.max_frame == BLOCK && info.reader_count == 3);
	for (size_t i = 0; i < 3; i += 2) {
		cr_assert(info.readers[i].pid == child && info.readers[i].lag == 8);
		cr_assert_eq(info.readers[i].mode, i ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);
	}
	cr_assert(info.readers[1].pid == getpid() && info.readers[1].position == 3 * BLOCK);
	cr_assert(info.readers[1].lag == 3 * BLOCK + 8 && info.readers[1].lost == 2 * BLOCK + 3);

	assert_ok(physbuf_ring_wait_readers(ring, 1, 0));
	kill_child(child);
	assert_ok(physbuf_ring_stat(name, &info));
	cr_assert(info.reader_count == 1 && info.readers[0].pid == getpid());
	cr_assert_eq(physbuf_ring_wait_readers(ring, 1, 0), -ETIMEDOUT);
}

static int find_ring(const struct physbuf_ring_info *ring_info, void *context)
{
	(void)context;
	info = *ring_info;
	return !strcmp(info.name, name) ? 7 : 0;
}

static int find_buffer(const struct physbuf_named_info *buffer, void *context)
{
	(void)context;
	if (strcmp(buffer->name, name) != 0)
		return 0;
	cr_assert(buffer->owner == geteuid() && buffer->size == RING);
	return 1 + buffer->in_use;
}

Test(ring_attach, what_a_killed_writer_left_is_listed_and_can_be_removed)
{
	pid_t writer = spawn(start_writer);

	cr_assert(physbuf_ring_list(find_ring, NULL) == 7 && info.writer_pid == writer);
	cr_assert_eq(physbuf_list_all(find_buffer, NULL), 2);
	assert_fails(physbuf_ring_remove(name, false), -EBUSY, "--force");
	assert_fails(physbuf_remove(name, false), -EBUSY, "--force");
	kill_child(writer);
	for (int i = 0; i < 2; i++)
		cr_assert(physbuf_ring_list(find_ring, NULL) == 7 &&
			  info.state == PHYSBUF_RING_ABANDONED);
	cr_assert_eq(physbuf_list_all(find_buffer, NULL), 1);

	assert_ok(physbuf_ring_remove(name, false));
	assert_ok(physbuf_remove(name, false));
	assert_fails(physbuf_ring_remove(name, false), -ENOENT, "no ring named");
	cr_assert(!physbuf_ring_list(find_ring, NULL) && !physbuf_list_all(find_buffer, NULL));
	cr_assert_not(exists(PB_RING_FILE(PB_DESCRIPTION_KIND, name)));
}

static void check_replaced(void)
{
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "open the ring again");
	assert_fails(physbuf_reader_acquire(reader, &span, -1), -EOWNERDEAD, "replaced");
	assert_fails(physbuf_ring_claim(ring, &span, 8, 0), -EPIPE, "replaced");
}

Test(ring_attach, removing_a_ring_by_force_tells_its_readers_and_its_writer)
{
	create("", NULL);
	attach(BLOCK, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK);
	acquire_block(0, 0);
	assert_ok(physbuf_ring_remove(name, true));
	check_replaced();
}

Test(ring_attach, the_last_close_tells_a_reader_that_it_did_not_see)
{
	struct pb_ring_map late;

	create("", NULL);
	pb_ring_map_init(&late, geteuid(), name);
	assert_ok(pb_ring_map_open(&late, false));
	close_ring();
	cr_assert_eq(late.control->state, PHYSBUF_RING_REPLACED);
	pb_ring_unmap(&late);
}

Test(ring_attach, a_ring_that_is_only_timed_replaces_none)
{
	struct physbuf_ring *live, *timed;
	struct physbuf *memory, *again;
	char own[32];

	snprintf(own, sizeof(own), "timed-%d", getpid());
	assert_ok(physbuf_openf(&memory, "anon:64K,name=%s", own));
	assert_ok(physbuf_openf(&again, "anon:64K,name=%s", own));
	assert_ok(physbuf_ring_create(&live, memory, own, PHYSBUF_WRITER_CARD, 8));
	assert_ok(physbuf_unlink(own));

	again->never_written = true;
	assert_ok(physbuf_ring_create(&timed, again, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_ring_publish(live, 8));
	physbuf_ring_close(timed);
	physbuf_ring_close(live);
	physbuf_close(again);
	physbuf_close(memory);
}

Test(ring_attach, a_named_buffer_has_the_group_that_its_spec_requires)
{
	struct physbuf *other;
	struct stat status;

	assert_fails(physbuf_open(&buf, "anon:4K,group=0"), -EINVAL, "add name=");
	assert_ok(physbuf_openf(&buf, "anon:4K,name=%s,group=%u", name, getegid()));
	cr_assert(!fstat(buf->mem.fd, &status) && (status.st_mode & ALLPERMS) == 0640);
	assert_fails(physbuf_openf(&other, "anon,name=%s,group=%u", name, getegid() + 1), -EEXIST,
		     "group");
}

static struct card {
	_Atomic uint64_t position, calls;
	_Atomic bool stuck;
} card;

static uint64_t read_card(void *context)
{
	(void)context;
	card.calls++;
	eventually(!card.stuck);
	return card.position;
}

static void start_card(void)
{
	create(",writer=watched,lead=64", NULL);
	assert_ok(physbuf_ring_watch(ring, read_card, NULL));
	attach(BLOCK, PHYSBUF_READER_LOSSY);
	card_write(buf, 0, 3 * BLOCK);
	card.position = 3 * BLOCK;
	assert_ok(physbuf_ring_publish(ring, 3 * BLOCK));
}

Test(ring_attach, the_writers_process_samples_a_watched_card_for_each_release)
{
	start_card();
	acquire_block(0, 0);
	cr_assert_eq(card.calls, 0);
	card.position = RING - 64;
	assert_ok(physbuf_reader_release(reader, &span));
	acquire_block(1, 0);
	card.position = RING + BLOCK - 63;
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "overwritten");
	cr_assert_eq(card.calls, 2);
	acquire_block(2, 0);
	card.position = 8;
	assert_fails(physbuf_reader_release(reader, &span), -EPROTO, "never wrap");
}

static void *free_card_later(void *unused)
{
	eventually(ring->watch->sampler.stopping);
	card.stuck = false;
	return unused;
}

Test(ring_attach, a_span_is_stale_without_an_answer_and_close_waits_for_the_call)
{
	pthread_t thread;

	start_card();
	acquire_block(0, 0);
	card.stuck = true;
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "not stopped");
	eventually(card.calls);
	cr_assert_eq(pthread_create(&thread, NULL, free_card_later, NULL), 0);
	physbuf_ring_close(ring);
	cr_assert_not(card.stuck);
	pthread_join(thread, NULL);
	ring = NULL;
}

Test(ring_attach, no_library_thread_calls_a_card_of_the_old_constructor)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s", RING, name));
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_WATCHED_CARD, 64));
	assert_ok(physbuf_ring_watch(ring, read_card, NULL));
	assert_ok(physbuf_ring_attach(&attached, name));
	assert_fails(physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_LOSSY), -EINVAL,
		     "physbuf_ring_create_ex");
}

Test(ring_attach, the_time_of_creation_tells_rings_apart)
{
	uint64_t first_ns;

	create("", NULL);
	assert_ok(physbuf_ring_status(ring, &info));
	first_ns = info.created_ns;
	cr_assert(!physbuf_ring_stat(name, &info) && info.created_ns == first_ns);

	physbuf_ring_close(ring);
	create("", NULL);
	cr_assert(!physbuf_ring_stat(name, &info) && info.created_ns > first_ns);
}
