/* SPDX-License-Identifier: MIT */
/* File handles: O_DIRECT support, the file offset, and how many bytes are safely on disk. */
#include "io/io.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "system/system.h"
#include "thread/thread.h"

#define BLOCK_SIZE_MAX MIB

static void destroy(struct physbuf_file *file)
{
	bool inherited = pb_inherited(file);

	pb_bounce_pool_unref();
	pb_queue_close(&file->queue, inherited);
	if (file->shared_fd >= 0 && !inherited)
		pb_close(file->shared_fd);
	if (file->fd >= 0 && !inherited)
		pb_close(file->fd);
	free(file);
}

/* Page alignment suits nearly every disk, and is the default if the kernel lacks STATX_DIOALIGN. */
static void find_alignment(struct physbuf_file *file)
{
#ifdef STATX_DIOALIGN
	struct statx status;
	size_t needed;

	if (statx(file->fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) ||
	    !(status.stx_mask & STATX_DIOALIGN))
		return;

	needed = MAX(status.stx_dio_mem_align, status.stx_dio_offset_align);
	if (!pb_is_power_of_two(needed) || needed > BLOCK_SIZE_MAX) {
		file->not_direct = "its filesystem has no O_DIRECT for it";
		return;
	}
	file->alignment = needed;
	file->block_size = MAX(file->block_size, needed);
#else
	(void)file;
#endif
}

/* Transfers turn O_DIRECT on and off, which must not change the caller's descriptor. */
static void reopen(struct physbuf_file *file)
{
	int fd = PB_CLOFORK(open(PB_FD_PATH(file->fd),
				 (file->flags & (O_ACCMODE | O_APPEND | O_SYNC)) | O_CLOEXEC));

	if (fd < 0) {
		file->not_direct = "it cannot be opened again through /proc";
		return;
	}
	file->shared_fd = file->fd;
	file->fd = fd;
	file->flags &= O_ACCMODE | O_APPEND | O_SYNC;
}

/* Its O_DIRECT is a copy from the page cache, which a bounce buffer would only repeat. */
static bool is_on_tmpfs(const struct physbuf_file *file)
{
	struct statfs filesystem;
	struct stat status;

	return !fstatfs(file->fd, &filesystem) && filesystem.f_type == TMPFS_MAGIC &&
	       !fstat(file->fd, &status) && S_ISREG(status.st_mode);
}

static void enable_direct(struct physbuf_file *file)
{
	if (file->flags & O_APPEND) {
		file->not_direct = "O_APPEND writes cannot be aligned; seek to the end instead";
	} else if (fcntl(file->fd, F_SETFL, file->flags | O_DIRECT)) {
		file->not_direct = "its filesystem has no O_DIRECT";
	} else {
		file->flags |= O_DIRECT;
		find_alignment(file);
		if (is_on_tmpfs(file))
			file->alignment = 1;
	}
}

static int probe_file(struct physbuf_file *file, bool borrowed)
{
	PB_DEFER_CANCEL();
	struct stat status;

	file->borrowed = borrowed;
	file->flags = fcntl(file->fd, F_GETFL);
	if (file->flags < 0 || fstat(file->fd, &status))
		return pb_fail(-errno, "cannot stat %s: %m", file->name);
	if (S_ISDIR(status.st_mode))
		return pb_fail(-EISDIR, "%s is a directory; name a file in it", file->name);
	if (pb_is_devmem(&status))
		return pb_fail(-EINVAL,
			       "%s is physical memory, where no offset would be checked; open the "
			       "range as reserved:SIZE@ADDRESS",
			       file->name);

	file->seekable = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
	if (!file->seekable)
		file->not_direct = "it is neither a regular file nor a block device";
	else if (borrowed)
		reopen(file);
	if (!file->not_direct)
		enable_direct(file);
	return 0;
}

static int alloc_file(struct physbuf_file **file, const char *name)
{
	size_t name_size = strlen(name) + 1;

	*file = malloc(sizeof(**file) + name_size);
	if (!*file)
		return pb_fail(-ENOMEM, "out of memory for the handle of %s", name);
	**file = (struct physbuf_file){ .shared_fd = -1,
					.fork_depth = pb_fork_depth(),
					.block_size = pb_page_size(),
					.alignment = pb_page_size(),
					.lock = PTHREAD_MUTEX_INITIALIZER };
	memcpy((*file)->name, name, name_size);
	return 0;
}

static int finish_open(struct physbuf_file **out, struct physbuf_file *file, int ret)
{
	PB_DEFER_CANCEL();

	pb_bounce_pool_ref();
	if (ret)
		destroy(file);
	else
		*out = file;
	return ret;
}

/* Opening a FIFO waits for its other end, so it can be cancelled, and must not block forks. */
static void open_path(struct physbuf_file *file, int flags)
{
	struct stat status;

	if (stat(file->name, &status) || !S_ISFIFO(status.st_mode)) {
		PB_DEFER_CANCEL();

		file->fd = PB_CLOFORK((int)TEMP_FAILURE_RETRY(open(file->name, flags, 0666)));
		return;
	}
	pthread_cleanup_push(free, file);
	file->fd = (int)TEMP_FAILURE_RETRY(open(file->name, flags, 0666));
	pthread_cleanup_pop(false);
	file->fd = PB_CLOFORK(file->fd);
}

int physbuf_file_open(struct physbuf_file **file, const char *path, int flags)
{
	struct physbuf_file *handle;
	int ret;

	if (!file || !path)
		return pb_fail(-EINVAL, "the handle's address or the path is NULL; pass both");

	/* Allocate first, so that -ENOMEM cannot follow the effect of O_TRUNC. */
	ret = alloc_file(&handle, path);
	if (ret)
		return ret;
	open_path(handle, (flags & ~O_DIRECT) | O_CLOEXEC | O_NOCTTY);
	if (handle->fd < 0)
		ret = pb_fail(-errno, "cannot open %s: %m; check the path and its permissions",
			      path);
	return finish_open(file, handle, ret ? ret : probe_file(handle, false));
}

int physbuf_file_open_fd(struct physbuf_file **file, int fd)
{
	PB_DEFER_CANCEL();
	struct physbuf_file *handle;
	char name[32];
	int ret;

	snprintf(name, sizeof(name), "descriptor %d", fd);
	ret = pb_check_output(file) ?: alloc_file(&handle, name);
	if (ret)
		return ret;
	handle->fd = PB_CLOFORK(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (handle->fd < 0)
		ret = pb_fail(-errno, "cannot use %s: %m; pass one that is open", name);
	return finish_open(file, handle, ret ? ret : probe_file(handle, true));
}

/* Check that this process may use @file, and lock it. After an error the lock is not held. */
static int lock_file(struct physbuf_file *file)
{
	int ret = pb_check_handle(file, "file", "open it again in the child");

	if (!ret)
		pthread_mutex_lock(&file->lock);
	return ret;
}

static int unlock_file(struct physbuf_file *file, int ret)
{
	pb_file_end_transfer(file);
	pthread_mutex_unlock(&file->lock);
	return ret;
}

static off_t move_offset(const struct physbuf_file *file, off_t offset, int whence)
{
	return lseek(file->shared_fd < 0 ? file->fd : file->shared_fd, offset, whence);
}

static int seek(const struct physbuf_file *file, off_t *offset, int whence)
{
	off_t result = move_offset(file, *offset, whence);

	if (result < 0)
		return pb_fail(-errno, "cannot seek to %ju in %s: %m", (uintmax_t)*offset,
			       file->name);
	*offset = result;
	return 0;
}

/*
 * Move the file offset past @transfer before it starts. The kernel does that atomically, so others
 * who share the offset get ranges of their own, as they do from write(). Where the offset cannot
 * go that far, as at the end of a disk, it moves after the transfer.
 */
static int reserve_range(const struct physbuf_file *file, struct pb_file_io *transfer)
{
	off_t size = (off_t)transfer->size;
	bool appends = transfer->write && file->flags & O_APPEND;
	off_t end = file->borrowed && !appends ? move_offset(file, size, SEEK_CUR) : -1;
	int ret;

	transfer->reserved = end >= size;
	transfer->offset = transfer->reserved ? end - size : 0;
	ret = transfer->reserved ? 0 : seek(file, &transfer->offset, SEEK_CUR);
	if (!ret && size > INT64_MAX - transfer->offset)
		return pb_fail(-EFBIG,
			       "%zu bytes would exceed the maximum file offset; check the size",
			       transfer->size);
	return ret;
}

/* Whether another writer has reserved or written the bytes after @transfer's. */
static bool is_followed(const struct physbuf_file *file, const struct pb_file_io *transfer)
{
	return transfer->reserved &&
	       move_offset(file, 0, SEEK_CUR) > transfer->offset + (off_t)transfer->size;
}

/* Leave the file offset after the bytes that were transferred, unless that would overwrite data. */
static int settle_offset(const struct physbuf_file *file, const struct pb_file_io *transfer)
{
	off_t end = transfer->offset + (off_t)transfer->done;
	off_t back = -(off_t)(transfer->size - transfer->done);

	if (!transfer->reserved)
		return seek(file, &end, SEEK_SET);
	if (!back || (transfer->write && is_followed(file, transfer)))
		return 0;
	return seek(file, &back, SEEK_CUR);
}

/* Returns whether everything that was written is now on the disk. */
static bool flush(struct physbuf_file *file)
{
	/* EINVAL means that no disk backs the file. */
	if (file->seekable && file->synced < file->written && !file->sync_error &&
	    TEMP_FAILURE_RETRY(fdatasync(file->fd)) && errno != EINVAL)
		file->sync_error = errno;
	if (!file->sync_error)
		file->synced = file->written;
	return !file->sync_error;
}

/* A chunk after the failed one may have been written, leaving a hole that would read as zeros. */
static void truncate_after_error(const struct physbuf_file *file, const struct pb_file_io *transfer,
				 off_t old_size)
{
	off_t end = transfer->offset + (off_t)transfer->done;
	struct stat now;

	/* With a shared offset, the bytes before the transfer may have been written meanwhile. */
	end = transfer->done || transfer->reserved ? MAX(old_size, end) : old_size;

	/* If the file extends past the transfer, another writer extended it, so leave it alone. */
	if (fstat(file->fd, &now) || now.st_size <= end)
		return;
	if (now.st_size > transfer->offset + (off_t)transfer->size || is_followed(file, transfer) ||
	    ftruncate(file->fd, end))
		pb_append_message(". The %zu bytes at offset %jd are not valid",
				  transfer->size - transfer->done,
				  (intmax_t)transfer->offset + (intmax_t)transfer->done);
}

/* After a failed write, make the file end at the reported byte count, and flush it to the disk. */
static int recover_from_write_error(struct physbuf_file *file, struct pb_file_io *transfer,
				    const struct stat *before, int ret)
{
	if (S_ISREG(before->st_mode) && !(file->flags & O_APPEND))
		truncate_after_error(file, transfer, before->st_size);
	if (!flush(file))
		transfer->done = 0;
	return pb_fail(ret, "%s. %" PRIu64 " bytes in all are safely written", physbuf_error(),
		       file->synced);
}

static int write_file(struct physbuf_file *file, struct pb_file_io *transfer)
{
	struct stat before;
	int ret;

	if (fstat(file->fd, &before))
		return pb_fail(-errno, "cannot stat %s: %m", file->name);
	if (S_ISREG(before.st_mode) && file->flags & O_APPEND)
		transfer->offset = before.st_size;

	ret = pb_file_transfer(file, transfer);
	file->written += transfer->done;
	return ret ? recover_from_write_error(file, transfer, &before, ret) : 0;
}

static int wait_for_input(const struct physbuf_file *file, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	int left = timeout_ms, ready;

	while ((ready = poll(&(struct pollfd){ file->fd, POLLIN, 0 }, 1, left)) < 0 &&
	       errno == EINTR)
		left = left < 0 ? left : (int)((deadline - MIN(deadline, pb_now_ns())) / 1000000);
	if (ready < 0)
		return pb_fail(-errno, "cannot wait for %s: %m", file->name);
	return ready ? 0 :
		       pb_fail(-ETIMEDOUT, "%s gave no data in %d ms; wait longer", file->name,
			       timeout_ms);
}

static int do_transfer(struct physbuf_file *file, struct pb_file_io *transfer)
{
	int ret, seek_error;

	if ((file->flags & O_ACCMODE) == (transfer->write ? O_RDONLY : O_WRONLY))
		return pb_fail(-EBADF, "%s is not open for %s; open it with O_RDWR", file->name,
			       transfer->write ? "writing" : "reading");
	if (!transfer->size)
		return 0;
	if (!transfer->data)
		return pb_fail(-EINVAL, "the pointer to %zu bytes is NULL; pass the memory",
			       transfer->size);

	transfer->offset = -1;
	ret = transfer->some ? wait_for_input(file, transfer->timeout_ms) : 0;
	ret = ret ?: pb_file_begin_transfer(file, transfer);
	if (!ret && file->seekable)
		ret = reserve_range(file, transfer);
	if (ret)
		return ret;

	ret = transfer->write ? write_file(file, transfer) : pb_file_transfer(file, transfer);
	if (!file->seekable)
		return ret;
	seek_error = settle_offset(file, transfer);
	return seek_error ? seek_error : ret;
}

static void unlock_on_cancel(void *file)
{
	unlock_file(file, 0);
}

/* A pipe or a socket can block for ever, so a transfer on one is a cancellation point. */
static int transfer_cancellably(struct physbuf_file *file, struct pb_file_io *transfer)
{
	int ret;

	if (file->seekable) {
		PB_DEFER_CANCEL();

		return do_transfer(file, transfer);
	}
	pthread_cleanup_push(unlock_on_cancel, file);
	ret = do_transfer(file, transfer);
	pthread_cleanup_pop(false);
	return ret;
}

static int lock_and_transfer(struct physbuf_file *file, struct pb_file_io *transfer, size_t *done)
{
	int ret = lock_file(file);

	if (!ret)
		ret = unlock_file(file, transfer_cancellably(file, transfer));
	if (done)
		*done = transfer->done;
	return ret;
}

int physbuf_file_write(struct physbuf_file *file, const void *data, size_t size, size_t *done)
{
	struct pb_file_io transfer = { .write = true, .data = (char *)data, .size = size };

	return lock_and_transfer(file, &transfer, done);
}

int physbuf_file_read(struct physbuf_file *file, void *data, size_t size, size_t *done)
{
	struct pb_file_io transfer = { .data = data, .size = size };

	return lock_and_transfer(file, &transfer, done);
}

int physbuf_file_read_some(struct physbuf_file *file, void *data, size_t size, size_t *done,
			   int timeout_ms)
{
	struct pb_file_io transfer = {
		.data = data, .size = size, .some = true, .timeout_ms = timeout_ms
	};

	return lock_and_transfer(file, &transfer, done);
}

int physbuf_file_seek(struct physbuf_file *file, uint64_t offset)
{
	off_t position = (off_t)offset;
	int ret = lock_file(file);

	return ret ? ret : unlock_file(file, seek(file, &position, SEEK_SET));
}

static int sync_file(struct physbuf_file *file)
{
	if (flush(file))
		return 0;
	errno = file->sync_error;
	return pb_fail(-errno,
		       "cannot flush %s: %m; only the first %" PRIu64 " of %" PRIu64 " bytes are "
		       "safely written, so check the disk and write the rest again",
		       file->name, file->synced, file->written);
}

int physbuf_file_sync(struct physbuf_file *file)
{
	PB_DEFER_CANCEL();
	int ret = lock_file(file);

	return ret ? ret : unlock_file(file, sync_file(file));
}

const char *physbuf_file_route(const struct physbuf_file *file)
{
	return file ? file->route : "";
}

int physbuf_file_close(struct physbuf_file *file)
{
	PB_DEFER_CANCEL();
	int ret;

	if (!file)
		return 0;
	ret = !pb_inherited(file) ? sync_file(file) : 0;
	destroy(file);
	return ret;
}
