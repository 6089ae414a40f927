// SPDX-License-Identifier: MIT
/* physbuf.hpp, as a program that uses the installed library sees it. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <physbuf.hpp>
#include <type_traits>
#include <unistd.h>
#include <vector>

namespace pb = physbufxx;

#define require(condition) expect(static_cast<bool>(condition), #condition, __LINE__)

static void expect(bool holds, const char *condition, int line)
{
	if (!holds) {
		std::fprintf(stderr, "line %d: %s is false\n", line, condition);
		std::_Exit(1);
	}
}

template <typename Call> static bool fails(std::errc code, const char *words, Call call)
{
	try {
		call();
	} catch (const std::system_error &error) {
		return error.code() == code && std::strstr(error.what(), words);
	}
	return false;
}

template <typename... Owner>
constexpr bool move_only = (... && (std::is_nothrow_move_constructible_v<Owner> &&
				    std::is_nothrow_move_assignable_v<Owner> &&
				    !std::is_copy_constructible_v<Owner> &&
				    sizeof(Owner) == sizeof(void *)));

static_assert(move_only<pb::buffer, pb::report, pb::pool, pb::heap, pb::ring, pb::reader, pb::feed,
			pb::mailbox, pb::file, pb::header>);

static bool is_open(const void *data)
{
	physbuf *found = nullptr;

	return !physbuf_find(&found, nullptr, data);
}

static void owners_close_once_and_throw_the_message()
{
	pb::buffer first("anon:1M"), second;
	void *data = first.data();

	second = std::move(first);
	// NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
	require(!first && fails(std::errc::invalid_argument, "moved", [&] { first.size(); }));
	require(second.size() == 1 << 20 && is_open(data) && second.host_pointer() == data);
	{
		pb::pool blocks(second, 1 << 20);

		second = pb::buffer();
		require(blocks.take() == data);
		require(fails(std::errc::timed_out, "blocks", [&] { (void)blocks.take(0); }));
		blocks.put(data);
	}
	require(!is_open(data));
	require(fails(std::errc::invalid_argument, "unknown source",
		      [] { pb::buffer("hueg:1M"); }));
}

static void a_second_owner_keeps_a_buffer_open()
{
	pb::buffer kept = pb::buffer("anon:4K").ref();
	pb::event event = pb::event::record(nullptr);

	require(pb::locate(kept.data(), 4096).buf == kept.get() && kept.gpu() == -1);
	require(kept.set_inherit(true) == 0);
	event.wait_async(nullptr);
	event.wait();
	pb::gpu_wait(0);
	require(event.query());
}

static void containers_live_in_a_heap()
{
	pb::heap fixed(pb::buffer("anon:1M"));
	pb::memory_resource borrowed(fixed), growing("anon:64K");
	std::pmr::vector<int> numbers(&growing);

	for (int i = 0; i < 100000; i++)
		numbers.push_back(i);
	require(is_open(numbers.data()) && numbers[99999] == 99999);
	{
		std::pmr::vector<int> copied(numbers, &borrowed);

		require(copied == numbers && fixed.stats().allocations == 1 && borrowed != growing);
		try {
			copied.resize(1 << 20);
			require(false);
		} catch (const std::bad_alloc &error) {
			require(std::strstr(error.what(), "the largest has"));
		}
	}
	borrowed.deallocate(borrowed.allocate(0), 0);
	require(fixed.stats().used == 0);
}

static void a_stream_ends_without_an_exception()
{
	std::string name = "owners-" + std::to_string(getpid());
	pb::ring writer =
		pb::ring::create(pb::buffer("anon:4K,name=" + name), "name=" + name, "site=north");
	pb::ring attached = pb::ring::attach(name);
	pb::reader reader(attached, 4096, PHYSBUF_READER_LOSSY);
	int listed = 0;

	for (const physbuf_named_info &info : pb::buffer::list_all())
		listed += info.name == name && info.size == 4096 && info.in_use;
	require(listed == 1);
	require(fails(std::errc::device_or_resource_busy, "in use",
		      [&] { pb::buffer::remove(name); }));
	pb::buffer::remove(name, true);
	require(attached.header("site") == "north" && !attached.header("absent"));
	require(fails(std::errc::timed_out, "published", [&] { (void)reader.acquire(0); }));
	std::memcpy(writer.claim(4096).data, "first", 6);
	writer.publish(4096);

	std::optional<pb::span> block = reader.acquire();
	require(block && !std::strcmp(static_cast<const char *>(block->data), "first"));
	writer.publish(writer.claim(4096).position + 4096);
	require(!reader.release(*block) && reader.lost() == 4096);
	writer.finish();
	require(reader.release(reader.acquire().value()) && !reader.acquire());
	require(fails(std::errc::invalid_argument, "deep", [&] { pb::feed(reader, 0, 1); }));
	require(fails(std::errc::invalid_argument, "groups",
		      [&] { pb::feed(reader, 0, 2, pb::converter("ru12_le", "f32")); }));
}

static void a_reader_follows_updates_and_times()
{
	pb::ring writer = pb::ring::create(pb::buffer("anon:4K"), "",
					   "sample_rate=1\nstart_time=1970-01-01T00:00:10Z");
	pb::reader reader(writer, 16);
	uint64_t until = 0;

	writer.update(32, "frequency=433e6");
	writer.publish(writer.claim(64).size);
	require(!reader.header(0, "frequency", &until) && until == 32);
	require(reader.header(32, "frequency") == "433e6");
	require(reader.time(2) == 12000000000);
	reader.seek_time(26000000000);
	require(reader.acquire().value().position == 16);
}

static void a_reader_learns_of_drops_and_an_exceeded_lead()
{
	std::string name = "card-" + std::to_string(getpid());
	pb::header header = pb::header::parse("datatype=ci16_le");
	pb::ring writer =
		pb::ring::create(pb::buffer("anon:4K,name=" + name),
				 "writer=card,lead=1K,frames=8,name=" + name, header->text);
	pb::reader reader(pb::ring::attach_wait(name), 256);

	pb::ring::details details = pb::ring::describe(pb::ring::stat(name));
	require(details.header->is_complex && details.commands.size() == 1);
	pb::buffer::remove(name, true);
	require(header->sample_size == 4 && header.value("datatype") && !header.value("shape"));
	const unsigned char packed[] = { 0x12, 0x34, 0x56 };
	float values[2];
	pb::converter converter("ru12_le", "f32", "zero=42");
	converter.convert(values, packed, sizeof(packed));
	require(converter.converted_size(3) == sizeof(values) && values[0] == 1000);
	converter.convert_async(values, "\0\0", 3, nullptr);
	require(values[0] == -42);
	writer.cancel(writer.claim(16));
	writer.drop(8);
	writer.publish_frame({ 0, 1024, 0, 0, 0, 0 });
	pb::span blocks = reader.acquire_many(9).value();
	require(blocks.size == 1024 && blocks.skipped == 8 && !reader.release_many(blocks));
	writer.flush(0);
	writer.drain(0);

	writer.pad(1024);
	require(fails(std::errc::value_too_large, "lead", [&] {
		writer.publish_frame({ 8192, 1024, 0, 0, 0, 0 });
	}));
	try {
		(void)reader.acquire(0);
		require(false);
	} catch (const pb::lead_exceeded &error) {
		require(error.suspect.size == 1024 && pb::ring::stat(name).padding == 1024);
	}
	pb::ring::remove(name, true);
	require(fails(std::errc::no_such_file_or_directory, name.c_str(),
		      [&] { pb::ring::stat(name); }));
}

static void a_counter_becomes_a_stream()
{
	pb::buffer registers("anon:4K");
	pb::ring card = pb::ring::create(pb::buffer("anon:4K"), "writer=card,lead=64");
	pb::reader reader(card, 64);

	card.track(registers, 0, "bits=8,rate=1,poll=1h");
	*static_cast<char *>(registers.data()) = 64;
	card.finish();
	require(reader.release(reader.acquire().value()) && !reader.acquire());
}

static void a_device_throws_like_any_owner()
{
	pb::device none;

	require(fails(std::errc::no_such_device, "lspci", [] { pb::device card("ffff:ff:1f.7"); }));
	require(fails(std::errc::invalid_argument, "NULL", [&] { none.bar(0); }));
	require(fails(std::errc::invalid_argument, "NULL",
		      [&] { none.map(pb::buffer("anon:4K")); }));
	require(fails(std::errc::invalid_argument, "NULL", [&] { none.irq(); }));
}

static void messages_and_files_round_trip()
{
	pb::mailbox box(pb::buffer("anon:4K"), 4);
	pb::file out("owners.data", O_RDWR | O_CREAT | O_TRUNC);
	char text[16];

	box.send(42);
	box.stop();
	require(box.receive() == 42U && !box.receive());

	out.write("samples", 8);
	out.seek(0);
	require(out.read(text, sizeof(text)) == 8 && !std::strcmp(text, "samples"));
	out.seek(4);
	require(out.read_some(text, sizeof(text)) == 4 && !out.read_some(text, sizeof(text)));
	out.close();
	require(!out && fails(std::errc::invalid_argument, "NULL", [&] { out.sync(); }));
}

int main()
{
	try {
		owners_close_once_and_throw_the_message();
		a_second_owner_keeps_a_buffer_open();
		containers_live_in_a_heap();
		a_stream_ends_without_an_exception();
		a_reader_learns_of_drops_and_an_exceeded_lead();
		a_reader_follows_updates_and_times();
		a_counter_becomes_a_stream();
		a_device_throws_like_any_owner();
		messages_and_files_round_trip();
	} catch (const std::exception &error) {
		expect(false, error.what(), 0);
	}
	return 0;
}
