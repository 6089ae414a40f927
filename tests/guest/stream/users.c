/* SPDX-License-Identifier: MIT */
/* Rings between users: who may attach, who may reuse the memory, and what a ring's owner can make
 * root open. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "card.h"
#include "support/check.h"
#include "support/eventually.h"
#include "support/stream.h"

#define MEMBER 1001
#define STRANGER 1002
#define GROUP 4242
#define SIZE (2 * MIB)
#define BLOCK (48 * KIB)

static struct physbuf *buf;
static struct physbuf_ring *ring;
static char name[32], owned_name[64], directory[64];

static struct shared {
	_Atomic bool ready, done;
	uint64_t accounted;
} * shared;

static void set_up(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	snprintf(name, sizeof(name), "adc-%d", getpid());
	snprintf(directory, sizeof(directory), "/dev/shm/users-%d", getpid());
	cr_assert(!mkdir(directory, 0755) && !chmod(directory, 0755) && !chdir(directory));
}

static void tear_down(void)
{
	physbuf_ring_close(ring);
	physbuf_close(buf);
	physbuf_unlink(name);
	unlink("data");
	rmdir(directory);
}

TestSuite(users, .init = set_up, .fini = tear_down, .timeout = 300);

static void become(uid_t user)
{
	require(!setgroups(user == MEMBER, (gid_t[]){ GROUP }) && !setgid(user) && !setuid(user));
}

static pid_t start(void (*body)(void))
{
	pid_t child = fork();

	if (!child) {
		body();
		_exit(0);
	}
	return child;
}

static void finish(pid_t child)
{
	int status;

	cr_assert(waitpid(child, &status, 0) == child && !status, "the child failed");
}

static void wait_until_ready(pid_t child)
{
	eventually(shared->ready || waitpid(child, NULL, WNOHANG));
	cr_assert(shared->ready, "the child could not start");
}

static void create(const char *more_options)
{
	char options[128];

	snprintf(options, sizeof(options), "name=%s%s", name, more_options);
	require(!physbuf_ring_create_ex(&ring, buf, options, "datatype=ci16_le"));
	snprintf(owned_name, sizeof(owned_name), "root/%s", name);
}

static void make_file(uid_t owner, gid_t group, mode_t mode)
{
	int fd = open("data", O_RDWR | O_CREAT, 0600);

	cr_assert(!ftruncate(fd, SIZE) && !fchown(fd, owner, group) && !fchmod(fd, mode));
	close(fd);
}

static int is_this_ring(const struct physbuf_ring_info *info, void *context)
{
	(void)context;
	return !strcmp(info->name, name) && !info->owner;
}

static void check_read_only(const struct physbuf_ring *attached)
{
	char path[128];

	require(mprotect(physbuf_data(physbuf_ring_buffer(attached)), 4096, PROT_WRITE));
	snprintf(path, sizeof(path), "/dev/shm/physbuf.0.ring.%s", name);
	require(open(path, O_RDWR) < 0 && errno == EACCES);
}

/* Hold every tenth span until the writer has lapped it, and go on until enough was torn. */
static void read_as_member(void)
{
	struct physbuf_ring_info info;
	struct physbuf_reader *reader;
	struct physbuf_ring *attached;
	struct physbuf_span span;
	uint64_t good = 0, torn = 0;
	int ret;

	become(MEMBER);
	require(physbuf_ring_list(is_this_ring, NULL) == 1);
	require(!physbuf_ring_attach(&attached, owned_name));
	require(!strcmp(physbuf_ring_header(attached, "datatype"), "ci16_le"));
	check_read_only(attached);
	require(!physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_LOSSY));
	shared->ready = true;

	for (int i = 1; !(ret = physbuf_reader_acquire(reader, &span, 60000)); i++) {
		bool right;

		eventually(i % 10 || physbuf_ring_status(attached, &info) ||
			   info.position > span.position + SIZE || shared->done);
		right = span_matches(&span);
		ret = physbuf_reader_release(reader, &span);
		require(ret ? ret == -ESTALE : right);
		good += ret ? 0 : span.size;
		torn += !right;
		shared->done = torn >= 3 && good >= SIZE;
	}
	require(ret == -ENODATA);
	shared->accounted = good + physbuf_reader_lost(reader);
	physbuf_reader_close(reader);
	physbuf_ring_close(attached);
}

static const char *expected_fix;

static void expect_denial(uid_t user)
{
	struct physbuf_ring *attached;

	become(user);
	require(physbuf_ring_attach(&attached, owned_name) == -EACCES);
	require(strstr(physbuf_error(), expected_fix));
}

static void be_denied_as_stranger(void)
{
	expect_denial(STRANGER);
	require(!physbuf_ring_list(is_this_ring, NULL));
}

static void be_denied_as_member(void)
{
	expect_denial(MEMBER);
}

static void stream_to_member(void)
{
	struct physbuf_span span = { 0 };
	pid_t member;

	create(",group=4242");
	expected_fix = "usermod -aG 4242 ";
	finish(start(be_denied_as_stranger));

	member = start(read_as_member);
	wait_until_ready(member);
	while (!shared->done) {
		assert_ok(physbuf_ring_claim(ring, &span, 40000, 0));
		stream_fill(span.data, span.size, span.position);
		assert_ok(physbuf_ring_publish(ring, span.position + span.size));
		cr_assert_eq(waitpid(member, NULL, WNOHANG), 0, "the reader failed");
		usleep(500);
	}
	assert_ok(physbuf_ring_finish(ring));
	finish(member);
	cr_assert_eq(shared->accounted, span.position + span.size);
}

Test(users, a_member_attaches_to_a_named_buffer)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s,group=%d", SIZE, name, GROUP));
	stream_to_member();
}

Test(users, a_member_attaches_to_named_huge_pages)
{
	assert_ok(physbuf_openf(&buf, "huge:%zu,name=%s,group=%d", SIZE, name, GROUP));
	stream_to_member();
}

Test(users, a_member_attaches_to_a_dax_device_that_the_writer_has_locked)
{
	cr_assert(!chown(getenv("DAX"), 0, GROUP) && !chmod(getenv("DAX"), 0640));
	assert_ok(physbuf_openf(&buf, "dax:%s,offset=4M,size=%zu", getenv("DAX"), SIZE));
	stream_to_member();
}

Test(users, a_ring_and_its_buffer_are_each_private_without_a_group)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s", SIZE, name));
	create("");
	expected_fix = "add group=";
	finish(start(be_denied_as_member));
	physbuf_ring_close(ring);
	create(",group=4242");
	expected_fix = "add group= to the spec";
	finish(start(be_denied_as_member));
}

static const char *owners_spec;

/* The memory is opened as root, so the description names what its owner may be unable to open. */
static void write_as_member(void)
{
	require(!physbuf_open(&buf, owners_spec));
	become(MEMBER);
	create(",group=4242");
	shared->ready = true;
	eventually(shared->done);
	physbuf_ring_close(ring);
}

/* @before may be NULL. */
static int attach_as_root(const char *spec, void (*before)(void))
{
	struct physbuf_ring *attached = NULL;
	pid_t owner;
	int ret;

	*shared = (struct shared){ 0 };
	owners_spec = spec;
	owner = start(write_as_member);
	wait_until_ready(owner);
	if (before)
		before();
	snprintf(owned_name, sizeof(owned_name), "%d/%s", MEMBER, name);
	ret = physbuf_ring_attach(&attached, owned_name);
	physbuf_ring_close(attached);
	shared->done = true;
	finish(owner);
	return ret;
}

Test(users, root_attaches_to_a_file_only_if_the_rings_owner_could_read_it)
{
	static const struct {
		uid_t owner;
		gid_t group;
		mode_t mode, directory_mode;
		int result;
	} cases[] = {
		{ MEMBER, 0, 0600, 0755, 0 },
		{ 0, GROUP, 0640, 0755,
		  0 }, /* the ring's files show that the owner has the group */
		{ 0, GROUP + 1, 0640, 0755, -EACCES },
		{ 0, 0, 0644, 0755, 0 },
		{ 0, 0, 0640, 0755, -EACCES },
		{ 0, GROUP, 0604, 0755, -EACCES },
		{ 0, 0, 0644, 0750, -EACCES },
		{ MEMBER, 0, 0600, 0700, -EACCES },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		make_file(cases[i].owner, cases[i].group, cases[i].mode);
		cr_assert_eq(chmod(directory, cases[i].directory_mode), 0);
		cr_assert_eq(attach_as_root("file:data", NULL), cases[i].result, "case %zu: %s", i,
			     physbuf_error());
	}
}

static int expected_result;
static uid_t second_user;

static void create_as_second_user(void)
{
	struct physbuf_ring *second = NULL;

	require(!physbuf_open(&buf, owners_spec));
	become(second_user);
	require(physbuf_ring_create(&second, buf, name, PHYSBUF_WRITER_CPU, 0) == expected_result);
	physbuf_ring_close(second);
}

static void check_second_user(uid_t user, int result)
{
	second_user = user;
	expected_result = result;
	finish(start(create_as_second_user));
}

static void die_with_an_unnamed_ring(void)
{
	require(!physbuf_open(&buf, owners_spec) &&
		!physbuf_ring_create_ex(&ring, buf, NULL, NULL));
}

/* Root's stream ends with a span unread, and then others want its memory. */
static void check_reuse(const char *spec)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;

	owners_spec = spec;
	assert_ok(physbuf_open(&buf, spec));
	create(",group=4242");
	assert_ok(physbuf_reader_open(&reader, ring, 4096, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_ring_claim(ring, &span, 8192, 0));
	assert_ok(physbuf_ring_publish(ring, 8192));
	check_second_user(MEMBER, -EBUSY);
	assert_ok(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	ring = NULL;

	check_second_user(STRANGER, -EBUSY);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	assert_ok(physbuf_reader_release(reader, &span));
	check_second_user(MEMBER, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD);
	cr_assert_eq(physbuf_reader_lost(reader), 4096);
	physbuf_reader_close(reader);
	check_second_user(STRANGER, 0);

	/* What a killed process leaves of a ring without a name keeps no one out. */
	finish(start(die_with_an_unnamed_ring));
	check_second_user(STRANGER, 0);
}

Test(users, a_reader_never_gets_another_users_bytes_from_a_dax_device)
{
	char spec[128];

	snprintf(spec, sizeof(spec), "dax:%s,offset=8M,size=2M,nonexclusive", getenv("DAX"));
	check_reuse(spec);
}

Test(users, a_reader_never_gets_another_users_bytes_from_reserved_memory)
{
	char spec[64];

	snprintf(spec, sizeof(spec), "reserved:1M@%#llx,nonexclusive", SPARE_MEMORY + 42 * MIB);
	check_reuse(spec);
}

static int lease;

/* Any open() of the file would break the lease. */
static void swap_in_a_link_to_a_secret(void)
{
	cr_assert_eq(unlink("data"), 0);
	make_file(0, 0, 0600);
	cr_assert(!rename("data", "secret") && !symlink("secret", "data"));
	cr_assert_eq(lchown("data", MEMBER, MEMBER), 0);
	signal(SIGIO, SIG_IGN);
	lease = open("secret", O_RDWR);
	cr_assert_eq(fcntl(lease, F_SETLEASE, F_WRLCK), 0);
}

Test(users, root_does_not_follow_the_owners_link)
{
	make_file(MEMBER, 0, 0600);
	assert_fails(attach_as_root("file:data", swap_in_a_link_to_a_secret), -EACCES, "its owner");
	cr_assert_eq(fcntl(lease, F_GETLEASE), F_WRLCK);
	unlink("secret");
}

Test(users, root_does_not_open_dev_mem_for_a_user_whatever_its_mode)
{
	char spec[64];

	snprintf(spec, sizeof(spec), "reserved:1M@%#llx", SPARE_MEMORY + 40 * MIB);
	cr_assert_eq(chmod("/dev/mem", 0644), 0);
	assert_fails(attach_as_root(spec, NULL), -EACCES, "/dev/mem, which its owner");
	cr_assert_eq(chmod("/dev/mem", 0600), 0);
}

Test(users, an_attached_mapping_has_the_writers_cache_type)
{
	struct physbuf_ring *attached;

	assert_ok(physbuf_openf(&buf, "reserved:1M@%#llx,cache=uc", SPARE_MEMORY + 44 * MIB));
	create(",writer=card");
	assert_ok(physbuf_ring_attach(&attached, name));
	cr_assert_eq(physbuf_cache_type(physbuf_ring_buffer(attached)), PHYSBUF_CACHE_UNCACHED);
	assert_contains(physbuf_cache_evidence(physbuf_ring_buffer(attached)), "O_SYNC");
	physbuf_ring_close(attached);
}
