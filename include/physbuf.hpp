// SPDX-License-Identifier: MIT
/*
 * libphysbuf for C++17: a move-only owner for each handle, and a polymorphic memory resource.
 *
 * Each member calls the C function of the same name, and a failure throws std::system_error with
 * the errno and the library's message. get() gives the handle for any other C function. Owners may
 * be destroyed in any order. See physbuf-cxx(7).
 */
#ifndef PHYSBUF_HPP
#define PHYSBUF_HPP

#include <cerrno>
#include <memory>
#include <memory_resource>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include <physbuf.h>

namespace physbufxx
{

using span = physbuf_span;
using stream = CUstream_st *; // a cudaStream_t

inline constexpr int forever = -1; // as a timeout in milliseconds

/** check() - Throw if @result, from a C function that has just returned, is an error. */
inline void check(int result)
{
	if (result < 0)
		throw std::system_error(-result, std::generic_category(), physbuf_error());
}

/** The writer exceeded its lead. The reader can go on; see physbuf_reader_acquire(). */
class lead_exceeded : public std::system_error
{
public:
	explicit lead_exceeded(const span &range)
	    : system_error(EOVERFLOW, std::generic_category(), physbuf_error()), suspect(range)
	{
	}

	span suspect; // what was released as intact, and may be wrong
};

namespace detail
{

// Returns false for the one error that is an expected outcome.
inline bool check_unless(int result, int expected)
{
	if (result != -expected)
		check(result);
	return result == 0;
}

template <typename Function, typename Handle>
std::optional<span> acquire(Function function, Handle *handle, size_t max_blocks, int timeout_ms)
{
	span blocks{};
	int result = function(handle, &blocks, max_blocks, timeout_ms);

	if (result == -EOVERFLOW)
		throw lead_exceeded(blocks);
	return check_unless(result, ENODATA) ? std::optional<span>(blocks) : std::nullopt;
}

template <typename Result, typename Function, typename... Arguments>
Result result_of(Function function, Arguments... arguments)
{
	Result result{};

	check(function(arguments..., &result));
	return result;
}

template <typename Handle, auto close> class owner
{
public:
	owner() = default;

	/** Take over a handle from the C interface. */
	explicit owner(Handle *handle) noexcept : handle_(handle)
	{
	}

	Handle *get() const noexcept
	{
		return handle_.get();
	}

	/** Give up the handle without closing it. */
	[[nodiscard]] Handle *detach() noexcept
	{
		return handle_.release();
	}

	explicit operator bool() const noexcept
	{
		return get() != nullptr;
	}

protected:
	template <typename Function, typename... Arguments>
	static Handle *make(Function function, Arguments... arguments)
	{
		Handle *handle = nullptr;

		check(function(&handle, arguments...));
		return handle;
	}

	// For the C functions that cannot report a NULL handle themselves.
	Handle *checked() const
	{
		if (!handle_)
			throw std::system_error(EINVAL, std::generic_category(),
						"the owner is empty, or was moved from");
		return get();
	}

private:
	struct closer {
		void operator()(Handle *handle) const noexcept
		{
			close(handle);
		}
	};

	std::unique_ptr<Handle, closer> handle_;
};

} // namespace detail

inline void copy(void *dst, const void *src, size_t size)
{
	check(physbuf_copy(dst, src, size));
}

inline void copy_async(void *dst, const void *src, size_t size, stream on)
{
	check(physbuf_copy_async(dst, src, size, on));
}

inline physbuf_location locate(const void *data, size_t size)
{
	return detail::result_of<physbuf_location>(physbuf_locate, data, size);
}

inline void gpu_wait(int gpu)
{
	check(physbuf_gpu_wait(gpu));
}

/** An empty event is one that has completed. */
class event : public detail::owner<physbuf_event, physbuf_event_close>
{
public:
	using owner::owner;

	static event record(stream on, int gpu = -1)
	{
		return event(make(physbuf_event_record, gpu, on));
	}

	/** Returns whether it has completed. */
	bool query() const
	{
		return detail::check_unless(physbuf_event_query(get()), EAGAIN);
	}

	void wait() const
	{
		check(physbuf_event_wait(get()));
	}

	void wait_async(stream on, int gpu = -1) const
	{
		check(physbuf_event_wait_async(get(), gpu, on));
	}
};

class buffer : public detail::owner<physbuf, physbuf_close>
{
public:
	using owner::owner;

	explicit buffer(const std::string &spec) : owner(make(physbuf_open, spec.c_str()))
	{
	}

	static buffer open_fd(int fd, const std::string &options = "")
	{
		return buffer(make(physbuf_open_fd, fd, options.c_str()));
	}

	static buffer wrap(void *data, size_t size, const std::string &options = "")
	{
		return buffer(make(physbuf_wrap, data, size, options.c_str()));
	}

	static std::vector<physbuf_named_info> list_all()
	{
		std::vector<physbuf_named_info> all;
		auto append = [](const physbuf_named_info *info, void *context) {
			try {
				static_cast<decltype(all) *>(context)->push_back(*info);
				return 0;
			} catch (const std::bad_alloc &) {
				return 1;
			}
		};
		int result = physbuf_list_all(append, &all);

		check(result);
		if (result)
			throw std::bad_alloc();
		return all;
	}

	static void remove(const std::string &name, bool force = false)
	{
		check(physbuf_remove(name.c_str(), force));
	}

	void *data() const
	{
		return physbuf_data(checked());
	}

	size_t size() const
	{
		return physbuf_size(checked());
	}

	int gpu() const
	{
		return physbuf_gpu(checked());
	}

	/** Another owner of the same buffer. */
	buffer ref() const
	{
		return buffer(physbuf_ref(get()));
	}

	/** Returns the number of pinned bytes that each fork has to copy. */
	size_t set_inherit(bool inherit) const
	{
		return detail::result_of<size_t>(physbuf_set_inherit, get(), inherit);
	}

	void prepare(int gpu) const
	{
		check(physbuf_prepare(get(), gpu));
	}

	void *gpu_pointer(int gpu) const
	{
		return detail::result_of<void *>(physbuf_gpu_pointer, get(), gpu);
	}

	void *host_pointer() const
	{
		return detail::result_of<void *>(physbuf_host_pointer, get());
	}

	physbuf_extent bus_extent(const std::string &device, size_t offset) const
	{
		return detail::result_of<physbuf_extent>(physbuf_bus_extent, get(), device.c_str(),
							 offset);
	}

	void sync_for_cpu(size_t offset, size_t size, physbuf_direction direction) const
	{
		check(physbuf_sync_for_cpu(get(), offset, size, direction));
	}

	void sync_for_device(size_t offset, size_t size, physbuf_direction direction) const
	{
		check(physbuf_sync_for_device(get(), offset, size, direction));
	}
};

class device : public detail::owner<physbuf_device, physbuf_device_close>
{
public:
	using owner::owner;

	explicit device(const std::string &pci) : owner(make(physbuf_device_open, pci.c_str()))
	{
	}

	buffer bar(unsigned int index) const
	{
		return buffer(detail::result_of<physbuf *>(physbuf_device_bar, get(), index));
	}

	void map(const buffer &memory) const
	{
		check(physbuf_device_map(get(), memory.get()));
	}

	/** Returns a descriptor that the device owns. */
	int irq(unsigned int vector = 0) const
	{
		return detail::result_of<int>(physbuf_device_irq, get(), vector);
	}
};

class report : public detail::owner<physbuf_report, physbuf_report_free>
{
public:
	using owner::owner;

	report(const void *dst, const void *src, size_t size)
	    : owner(make(physbuf_explain, dst, src, size))
	{
	}

	std::string text() const
	{
		return physbuf_report_text(checked());
	}

	std::string json() const
	{
		return physbuf_report_json(checked());
	}
};

class pool : public detail::owner<physbuf_pool, physbuf_pool_close>
{
public:
	using owner::owner;

	pool(const buffer &memory, size_t block_size)
	    : owner(make(physbuf_pool_create, memory.get(), block_size))
	{
	}

	/** physbuf_pool_get(). */
	[[nodiscard]] void *take(int timeout_ms = forever) const
	{
		void *block = nullptr;

		check(physbuf_pool_get(get(), &block, timeout_ms));
		return block;
	}

	void put(void *block) const
	{
		check(physbuf_pool_put(get(), block));
	}

	void put_async(void *block, stream on) const
	{
		check(physbuf_pool_put_async(get(), block, on));
	}
};

class heap : public detail::owner<physbuf_heap, physbuf_heap_close>
{
public:
	using owner::owner;

	explicit heap(const buffer &memory) : owner(make(physbuf_heap_create, memory.get()))
	{
	}

	explicit heap(const std::string &spec) : owner(make(physbuf_heap_open, spec.c_str()))
	{
	}

	[[nodiscard]] void *alloc(size_t size, size_t alignment = 0) const
	{
		void *data = nullptr;

		check(physbuf_heap_alloc(get(), &data, size, alignment));
		return data;
	}

	void free(void *data) const
	{
		check(physbuf_heap_free(get(), data));
	}

	void free_async(void *data, stream on) const
	{
		check(physbuf_heap_free_async(get(), data, on));
	}

	physbuf_heap_stats stats() const
	{
		return detail::result_of<physbuf_heap_stats>(physbuf_heap_get_stats, get());
	}

	void trim() const
	{
		check(physbuf_heap_trim(get()));
	}
};

/** What memory_resource throws when its heap is full: a std::bad_alloc with the message. */
class bad_alloc : public std::bad_alloc
{
public:
	// NOLINTNEXTLINE(bugprone-throw-keyword-missing)
	explicit bad_alloc(const char *message) : message_(message)
	{
	}

	const char *what() const noexcept override
	{
		return message_.what();
	}

private:
	std::runtime_error message_; // unlike a string, it is copied without throwing
};

/** Allocates from a heap. Containers need memory that the CPU can reach, so not a GPU's. */
class memory_resource : public std::pmr::memory_resource
{
public:
	explicit memory_resource(const std::string &spec) : memory_resource(heap(spec))
	{
	}

	explicit memory_resource(heap &&owned) : owned_(std::move(owned)), heap_(owned_.get())
	{
	}

	/** The heap must stay open for as long as this resource is used. */
	explicit memory_resource(const heap &borrowed) : heap_(borrowed.get())
	{
	}

	// Containers keep the address of their resource.
	memory_resource(const memory_resource &) = delete;
	memory_resource &operator=(const memory_resource &) = delete;

	physbuf_heap *get() const noexcept
	{
		return heap_;
	}

private:
	void *do_allocate(size_t size, size_t alignment) override
	{
		void *data = nullptr;

		if (!detail::check_unless(
			    physbuf_heap_alloc(heap_, &data, size ? size : 1, alignment), ENOMEM))
			throw bad_alloc(physbuf_error());
		return data;
	}

	// Destructors call this, also in a forked child, so it cannot report an error.
	void do_deallocate(void *data, size_t, size_t) override
	{
		(void)physbuf_heap_free(heap_, data);
	}

	bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
	{
		return this == &other;
	}

	heap owned_;
	physbuf_heap *heap_;
};

class header : public detail::owner<physbuf_header, physbuf_header_free>
{
public:
	using owner::owner;

	static header parse(const std::string &text)
	{
		return header(make(physbuf_header_parse, text.c_str()));
	}

	const physbuf_header *operator->() const
	{
		return checked();
	}

	/** physbuf_header_get(). */
	std::optional<std::string> value(const std::string &key) const
	{
		const char *found = physbuf_header_get(checked(), key.c_str());

		return found ? std::optional<std::string>(found) : std::nullopt;
	}
};

class converter : public detail::owner<physbuf_converter, physbuf_converter_close>
{
public:
	using owner::owner;

	converter(const std::string &from, const std::string &to, const std::string &options = "")
	    : owner(make(physbuf_converter_open, from.c_str(), to.c_str(), options.c_str()))
	{
	}

	void convert(void *dst, const void *src, size_t size) const
	{
		check(physbuf_convert(get(), dst, src, size));
	}

	void convert_async(void *dst, const void *src, size_t size, stream on) const
	{
		check(physbuf_convert_async(get(), dst, src, size, on));
	}

	size_t converted_size(size_t size) const
	{
		return physbuf_converted_size(checked(), size);
	}
};

class ring : public detail::owner<physbuf_ring, physbuf_ring_close>
{
public:
	using owner::owner;

	/** physbuf_ring_create_ex(). */
	static ring create(const buffer &memory, const std::string &options = "",
			   const std::string &header = "")
	{
		return ring(make(physbuf_ring_create_ex, memory.get(), options.c_str(),
				 header.c_str()));
	}

	static ring open(const buffer &memory, const std::string &name)
	{
		return ring(make(physbuf_ring_open, memory.get(), name.c_str()));
	}

	static ring attach(const std::string &name)
	{
		return ring(make(physbuf_ring_attach, name.c_str()));
	}

	static ring attach_wait(const std::string &name, int timeout_ms = forever,
				uint64_t since_ns = 0)
	{
		return ring(make(physbuf_ring_attach_wait, name.c_str(), since_ns, timeout_ms));
	}

	static physbuf_ring_info stat(const std::string &name)
	{
		return detail::result_of<physbuf_ring_info>(physbuf_ring_stat, name.c_str());
	}

	struct details {
		physbufxx::header header; // empty if it is unknown
		std::vector<std::string> commands;
	};

	static details describe(const physbuf_ring_info &info)
	{
		auto found = detail::result_of<physbuf_ring_details>(physbuf_ring_describe, &info);

		return { physbufxx::header(found.header),
			 { found.commands, found.commands + info.reader_count } };
	}

	static void remove(const std::string &name, bool force = false)
	{
		check(physbuf_ring_remove(name.c_str(), force));
	}

	std::optional<std::string> header(const std::string &key) const
	{
		const char *value = physbuf_ring_header(checked(), key.c_str());

		return value ? std::optional<std::string>(value) : std::nullopt;
	}

	void track(const buffer &registers, size_t offset, const std::string &options) const
	{
		check(physbuf_ring_track(get(), registers.get(), offset, options.c_str()));
	}

	[[nodiscard]] span claim(size_t size, int timeout_ms = forever) const
	{
		span claimed{};

		check(physbuf_ring_claim(get(), &claimed, size, timeout_ms));
		return claimed;
	}

	void cancel(const span &claimed) const
	{
		check(physbuf_ring_cancel(get(), &claimed));
	}

	void publish(uint64_t position) const
	{
		check(physbuf_ring_publish(get(), position));
	}

	void publish_frame(const physbuf_frame &frame) const
	{
		check(physbuf_ring_publish_frame(get(), &frame));
	}

	void pad(uint64_t size) const
	{
		check(physbuf_ring_pad(get(), size));
	}

	void drop(uint64_t size, bool is_estimate = false) const
	{
		check(physbuf_ring_drop(get(), size, is_estimate));
	}

	void update(uint64_t position, const std::string &header, int timeout_ms = forever) const
	{
		check(physbuf_ring_update(get(), position, header.c_str(), timeout_ms));
	}

	void write_async(const void *src, size_t size, CUstream_st *stream,
			 const physbuf_frame *frame = nullptr, int timeout_ms = forever) const
	{
		check(physbuf_ring_write_async(get(), src, size, frame, stream, timeout_ms));
	}

	void flush(int timeout_ms = forever) const
	{
		check(physbuf_ring_flush(get(), timeout_ms));
	}

	void drain(int timeout_ms = forever) const
	{
		check(physbuf_ring_drain(get(), timeout_ms));
	}

	void wait_readers(unsigned int count, int timeout_ms = forever) const
	{
		check(physbuf_ring_wait_readers(get(), count, timeout_ms));
	}

	void finish() const
	{
		check(physbuf_ring_finish(get()));
	}
};

class reader : public detail::owner<physbuf_reader, physbuf_reader_close>
{
public:
	using owner::owner;

	reader(const ring &from, size_t block_size, physbuf_reader_mode mode = PHYSBUF_READER_HOLDS)
	    : owner(make(physbuf_reader_open, from.get(), block_size, mode))
	{
	}

	/** Returns no value at the end of a finished stream. */
	[[nodiscard]] std::optional<span> acquire_many(size_t max_blocks,
						       int timeout_ms = forever) const
	{
		return detail::acquire(physbuf_reader_acquire_many, get(), max_blocks, timeout_ms);
	}

	[[nodiscard]] std::optional<span> acquire(int timeout_ms = forever) const
	{
		return acquire_many(1, timeout_ms);
	}

	/** Returns false if the block may have been overwritten while it was read. */
	[[nodiscard]] bool release(const span &block) const
	{
		return detail::check_unless(physbuf_reader_release(get(), &block), ESTALE);
	}

	/** Returns how many leading bytes may have been overwritten. The rest is intact. */
	[[nodiscard]] size_t release_many(const span &blocks) const
	{
		return detail::result_of<size_t>(physbuf_reader_release_many, get(), &blocks);
	}

	physbuf_frame frame(uint64_t position) const
	{
		return detail::result_of<physbuf_frame>(physbuf_reader_frame, get(), position);
	}

	/** A null @key gives all the text. Returns no value if there is no such key. */
	std::optional<std::string> header(uint64_t position, const char *key = nullptr,
					  uint64_t *until = nullptr) const
	{
		const char *value = nullptr;

		check(physbuf_reader_header(get(), position, key, &value, until));
		return value ? std::optional<std::string>(value) : std::nullopt;
	}

	int64_t time(uint64_t position) const
	{
		return detail::result_of<int64_t>(physbuf_reader_time, get(), position);
	}

	void seek(uint64_t position) const
	{
		check(physbuf_reader_seek(get(), position));
	}

	void seek_time(int64_t time_ns) const
	{
		check(physbuf_reader_seek_time(get(), time_ns));
	}

	void interrupt() const noexcept
	{
		physbuf_reader_interrupt(get());
	}

	uint64_t lost() const
	{
		return physbuf_reader_lost(checked());
	}

	int fd() const
	{
		return detail::result_of<int>(physbuf_reader_fd, get());
	}
};

class feed : public detail::owner<physbuf_feed, physbuf_feed_close>
{
public:
	using owner::owner;

	feed(const reader &from, int gpu, unsigned int depth)
	    : owner(make(physbuf_feed_open, from.get(), gpu, depth))
	{
	}

	feed(const reader &from, int gpu, unsigned int depth, const converter &by)
	    : owner(make(physbuf_feed_open_ex, from.get(), gpu, depth, by.get()))
	{
	}

	/** Returns no value at the end of a finished stream. */
	[[nodiscard]] std::optional<span> acquire_many(size_t max_blocks,
						       int timeout_ms = forever) const
	{
		return detail::acquire(physbuf_feed_acquire_many, get(), max_blocks, timeout_ms);
	}

	[[nodiscard]] std::optional<span> acquire(int timeout_ms = forever) const
	{
		return acquire_many(1, timeout_ms);
	}

	void release(const span &blocks, stream on) const
	{
		check(physbuf_feed_release(get(), &blocks, on));
	}

	void release_context(const span &blocks) const
	{
		check(physbuf_feed_release_context(get(), &blocks));
	}
};

class mailbox : public detail::owner<physbuf_mailbox, physbuf_mailbox_close>
{
public:
	using owner::owner;

	mailbox(const buffer &memory, unsigned int slots)
	    : owner(make(physbuf_mailbox_create, memory.get(), slots))
	{
	}

	void send(uint64_t message) const
	{
		check(physbuf_mailbox_send(get(), message));
	}

	/** Returns no value once the mailbox is stopped and empty. */
	[[nodiscard]] std::optional<uint64_t> receive(int timeout_ms = forever) const
	{
		uint64_t message = 0;

		if (!detail::check_unless(physbuf_mailbox_receive(get(), &message, timeout_ms),
					  ENODATA))
			return std::nullopt;
		return message;
	}

	void stop() const
	{
		check(physbuf_mailbox_stop(get()));
	}
};

/** The destructor cannot report a failure to flush, so call close() after writing. */
class file : public detail::owner<physbuf_file, physbuf_file_close>
{
public:
	using owner::owner;

	file(const std::string &path, int flags)
	    : owner(make(physbuf_file_open, path.c_str(), flags))
	{
	}

	static file open_fd(int fd)
	{
		return file(make(physbuf_file_open_fd, fd));
	}

	void write(const void *data, size_t size) const
	{
		check(physbuf_file_write(get(), data, size, nullptr));
	}

	/** Returns the bytes that were read, which is less than @size only at the end of the file.
	 */
	[[nodiscard]] size_t read(void *data, size_t size) const
	{
		size_t done = 0;

		detail::check_unless(physbuf_file_read(get(), data, size, &done), ENODATA);
		return done;
	}

	/** Returns the bytes that were read, which is 0 only at the end of the file. */
	[[nodiscard]] size_t read_some(void *data, size_t size, int timeout_ms = forever) const
	{
		size_t done = 0;

		detail::check_unless(physbuf_file_read_some(get(), data, size, &done, timeout_ms),
				     ENODATA);
		return done;
	}

	void seek(uint64_t offset) const
	{
		check(physbuf_file_seek(get(), offset));
	}

	void sync() const
	{
		check(physbuf_file_sync(get()));
	}

	void close()
	{
		check(physbuf_file_close(detach()));
	}
};

} // namespace physbufxx

#endif // PHYSBUF_HPP
