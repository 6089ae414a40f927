/* SPDX-License-Identifier: MIT */
/* One owner for each byte of a device's range, by locks that end with the process. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/size.h"
#include "source/file.h"

static struct flock range(const struct pb_file *file, short type)
{
	return (struct flock){
		.l_type = type,
		.l_whence = SEEK_SET,
		.l_start = (off_t)(file->lock_origin + file->offset),
		.l_len = (off_t)file->size,
	};
}

/*
 * A lock belongs to an open file, which duplicates share, and only a writable one can be locked
 * exclusively. So open the file again where that helps and is allowed. Never for UIO, whose drivers
 * act on each open and close: uio_pci_generic stops the device's DMA.
 */
static int open_for_locking(const struct pb_file *file)
{
	char path[PATH_MAX];
	int fd;

	if (file->backing.combining) {
		/* resourceN and resourceN_wc are two files, and one range. */
		if (pb_path(path, file->root, "%s/resource%u", file->backing.sysfs,
			    file->backing.bar))
			return -ENAMETOOLONG;
		fd = open(path, O_RDWR | O_CLOEXEC);
	} else if (file->backing.kind != PB_BACKING_UIO &&
		   (file->borrowed || (file->flags & O_ACCMODE) != O_RDWR)) {
		fd = pb_file_reopen(file->fd, O_RDWR);
	} else {
		return file->fd;
	}

	if (fd >= 0)
		return fd;
	if (errno == EACCES || errno == EPERM || errno == EROFS)
		return file->fd;
	return pb_fail(-errno, "cannot open %s again to lock it: %m", file->name);
}

static int busy(const struct pb_file *file)
{
	return pb_fail(-EBUSY,
		       "some of the %s at offset %" PRIu64
		       " of %s is open already, in this process "
		       "or another; close it there, or give both openers the option nonexclusive",
		       PB_SIZE(file->size), file->offset, file->name);
}

int pb_file_lock(struct pb_file *file, bool nonexclusive)
{
	struct flock lock = range(file, F_RDLCK), other = range(file, F_WRLCK);
	int fd = open_for_locking(file);

	if (fd < 0)
		return fd;
	file->lock_fd = fd;
	if (!nonexclusive && (fd != file->fd || (file->flags & O_ACCMODE) == O_RDWR))
		lock.l_type = F_WRLCK;

	/* Whoever may only read gets a shared lock at best, and then looks for other holders. */
	if (fcntl(fd, F_OFD_SETLK, &lock) || fcntl(fd, F_OFD_GETLK, &other))
		return errno == EAGAIN ? busy(file) :
					 pb_fail(-errno, "cannot lock %s: %m", file->name);
	return nonexclusive || other.l_type == F_UNLCK ? 0 : busy(file);
}

void pb_file_unlock(struct pb_file *file, bool inherited)
{
	struct flock unlock = range(file, F_UNLCK);

	if (file->lock_fd < 0)
		return;

	/* Closing is not enough: a forked child may still hold the descriptor. */
	if (!inherited)
		(void)fcntl(file->lock_fd, F_OFD_SETLK, &unlock);
	if (file->lock_fd != file->fd)
		close(file->lock_fd);
	file->lock_fd = -1;
}
