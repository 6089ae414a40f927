/* SPDX-License-Identifier: MIT */
#include "copy/mover.h"

#if defined(__x86_64__)

#include <immintrin.h>

#include "copy/tune.h"

#define TARGET __attribute__((target("avx512f")))

static TARGET void load(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += PB_LINE)
		_mm512_storeu_si512(dst + at, _mm512_stream_load_si512((void *)(src + at)));
}

static TARGET void store(char *dst, const char *src, size_t size)
{
	if (!pb_tune.store512) {
		pb_mover_avx2.store(dst, src, size);
		return;
	}
	if (pb_tune.store512 == 2) {
		for (; size >= 16384; size -= 16384, dst += 16384, src += 16384)
			for (size_t at = 0; at < 4096; at += 128)
				for (size_t p = at; p < 16384; p += 4096) {
					_mm_prefetch(src + p + 256, _MM_HINT_T0);
					_mm_prefetch(src + p + 320, _MM_HINT_T0);
					_mm512_stream_si512((void *)(dst + p),
							    _mm512_loadu_si512(src + p));
					_mm512_stream_si512((void *)(dst + p + 64),
							    _mm512_loadu_si512(src + p + 64));
				}
	}
	for (size_t at = 0; at < size; at += PB_LINE) {
		if (pb_tune.store512 == 3)
			_mm_prefetch(src + at + 4096, _MM_HINT_T1);
		_mm512_stream_si512((void *)(dst + at), _mm512_loadu_si512(src + at));
	}
}

static bool usable(void)
{
	return __builtin_cpu_supports("avx512f");
}

const struct pb_mover pb_mover_avx512 = { "avx512", usable, load, store };

#endif
