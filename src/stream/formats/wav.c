/* SPDX-License-Identifier: MIT */
/* WAV and RF64 files. libsndfile finds and describes the samples, which are then read in place. */
#include "stream/formats/formats.h"

#if PB_HAVE_SNDFILE
#include <dlfcn.h>
#include <endian.h>
#include <sndfile.h>

#include "base/dlopen_note.h"

#define LIBRARY "libsndfile.so.1"
PB_DLOPEN_NOTE(LIBRARY, "sndfile", "suggested", "Replay of WAV files");

#define RF64_FILE_SIZE_AT 20
#define RF64_DATA_SIZE_AT 28
#define WRAP (UINT64_C(1) << 32)

static struct {
	typeof(sf_open_virtual) *open_virtual;
	typeof(sf_seek) *seek;
	typeof(sf_strerror) *strerror;
	typeof(sf_close) *close;
} lib;

static const struct {
	int subtype;
	char kind;
	unsigned int bits;
} types[] = {
	{ SF_FORMAT_PCM_U8, 'u', 8 },  { SF_FORMAT_PCM_16, 'i', 16 }, { SF_FORMAT_PCM_24, 'i', 24 },
	{ SF_FORMAT_PCM_32, 'i', 32 }, { SF_FORMAT_FLOAT, 'f', 32 },  { SF_FORMAT_DOUBLE, 'f', 64 },
};

/* It brings every codec with it, which would slow the start of every verb. */
static int load_library(const char *path)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define FIND(name) (lib.name = dlsym(handle, "sf_" #name))
	if (handle && FIND(open_virtual) && FIND(seek) && FIND(strerror) && FIND(close))
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "%s is a WAV file, and libsndfile cannot be loaded: %s; install it", path,
		       dlerror());
}

/* libsndfile reads through these, so its position in the file is layout->start. */
static sf_count_t file_size(void *context)
{
	return (sf_count_t)((struct pb_layout *)context)->file_size;
}

static sf_count_t file_tell(void *context)
{
	return (sf_count_t)((struct pb_layout *)context)->start;
}

static sf_count_t file_seek(sf_count_t offset, int whence, void *context)
{
	struct pb_layout *layout = context;

	if (whence != SEEK_SET)
		layout->start = whence == SEEK_END ? layout->file_size : layout->start;
	else
		layout->start = 0;
	layout->start += (uint64_t)offset;
	return file_tell(layout);
}

static sf_count_t file_read(void *data, sf_count_t size, void *context)
{
	struct pb_layout *layout = context;
	ssize_t got = pread(layout->fd, data, (size_t)size, (off_t)(layout->base + layout->start));

	got = MAX(got, 0);
	/* libsndfile does not know this name for RF64. */
	if (!layout->start && got >= 2 && *layout->head == 'B')
		memcpy(data, (char[]){ 'R', 'F' }, 2);
	layout->start += (uint64_t)got;
	return got;
}

static bool is_rf64(const struct pb_layout *layout)
{
	return !memcmp(layout->head + 2, "64", 2);
}

static uint64_t word_at(const struct pb_layout *layout, uint64_t offset)
{
	uint32_t word = 0;

	if (pread(layout->fd, &word, sizeof(word), (off_t)(layout->base + offset)) < 0)
		return 0;
	return layout->head[3] == 'X' ? be32toh(word) : le32toh(word);
}

/*
 * libsndfile hides a truncation, and stops at a length that has wrapped or was never filled in. A
 * writer that cannot know the length leaves 0, or nearly 2 or 4 GiB.
 */
static uint64_t data_size(const struct pb_layout *layout)
{
	uint64_t rest = layout->file_size - MIN(layout->start, layout->file_size), size;

	if (is_rf64(layout)) {
		size = word_at(layout, RF64_DATA_SIZE_AT + 4) << 32 |
		       word_at(layout, RF64_DATA_SIZE_AT);
		return size ?: PB_TO_THE_END;
	}
	size = word_at(layout, layout->start - 4);
	if ((word_at(layout, 4) + 8 != layout->file_size % WRAP || size > rest) &&
	    (!size || size >= 0xffff0000 || (size >= 0x7fff0000 && size <= 0x80000000)))
		return PB_TO_THE_END;
	return size < rest ? size + pb_round_down(rest - size, WRAP) : size;
}

/* Other chunks, by the length of the whole, and a byte of padding. Lengths may have wrapped. */
static uint64_t trailer_size(const struct pb_layout *layout)
{
	uint64_t whole = word_at(layout, is_rf64(layout) ? RF64_FILE_SIZE_AT : 4) + 8;
	uint64_t chunks = (whole - layout->start - layout->size) % WRAP;

	return (chunks < WRAP / 2 ? chunks : 0) + layout->size % 2;
}

/* arecord's S24_LE has 24 bits in the low bytes of 32, and libsndfile guesses at those. */
static int add_datatype(struct pb_layout *layout, const SF_INFO *info,
			const struct pb_wav_facts *facts)
{
	unsigned int channels = (unsigned int)info->channels;
	bool big_endian = layout->head[3] == 'X';
	size_t i = 0;

	while (i < ARRAY_SIZE(types) && types[i].subtype != (info->format & SF_FORMAT_SUBMASK))
		i++;
	if (i == ARRAY_SIZE(types))
		return pb_fail(-EOPNOTSUPP,
			       "%s is a WAV file of compressed samples; convert it, as with "
			       "\"sox IN -e signed -b 16 OUT\"",
			       layout->path);
	if (facts->bits == 24 && facts->block_size == 4 * channels && types[i].kind == 'i')
		pb_strbuf_addf(&layout->header, "datatype=ri24lo32_%s\n", big_endian ? "be" : "le");
	else if (facts->block_size == types[i].bits / 8 * channels || !facts->block_size ||
		 pb_layout_overridden(layout, "datatype"))
		pb_layout_add_datatype(layout, false, types[i].kind, types[i].bits, big_endian);
	else
		return pb_fail(-EBADMSG,
			       "%s is a WAV file whose header is damaged: it gives %u bytes for %u "
			       "channels of %u bits; give the true type, as with --header "
			       "datatype=ri16_le",
			       layout->path, facts->block_size, channels, facts->bits);
	return 0;
}

/* A pair of channels that the user calls complex is one channel. */
static int add_channels(struct pb_layout *layout, int channels)
{
	if (layout->overrides->is_complex && !pb_layout_overridden(layout, "channels")) {
		if (channels % 2)
			return pb_fail(-EINVAL,
				       "%s is a WAV file with an odd number of channels, %d, so "
				       "they are not I and Q; give a real datatype",
				       layout->path, channels);
		channels /= 2;
	}
	pb_strbuf_addf(&layout->header, "channels=%d\n", channels);
	return 0;
}

int pb_wav_describe(struct pb_layout *layout)
{
	SF_VIRTUAL_IO io = { file_size, file_seek, file_read, .tell = file_tell };
	SF_INFO info = { 0 };
	struct pb_wav_facts facts = { 0 };
	SNDFILE *file;
	int ret = load_library(layout->path);

	if (ret)
		return ret;
	file = lib.open_virtual(&io, SFM_READ, &info, layout);
	if (!file)
		return pb_fail(-EBADMSG, "%s is a WAV file that is damaged or compressed: %s",
			       layout->path, lib.strerror(NULL));
	lib.seek(file, 0, SEEK_SET);
	lib.close(file);
	layout->size = data_size(layout);
	layout->trailer = trailer_size(layout);
	pb_strbuf_addf(&layout->header, "sample_rate=%d\n", info.samplerate);
	facts.sample_rate = (unsigned int)info.samplerate;
	pb_wav_read_chunks(layout, &facts);
	return add_datatype(layout, &info, &facts) ?: add_channels(layout, info.channels);
}
#else
int pb_wav_describe(struct pb_layout *layout)
{
	return pb_fail(-EOPNOTSUPP,
		       "%s is a WAV file, and physbuf was built without libsndfile; install "
		       "libsndfile1-dev and build again",
		       layout->path);
}
#endif
