/* SPDX-License-Identifier: MIT */
/*
 * Declaring a library that is loaded with dlopen(), so that packaging tools can find it. The format
 * is that of https://systemd.io/ELF_DLOPEN_METADATA/.
 */
#pragma once

/* The quotes are escaped for the assembler. */
#define PB_NOTE_STRING(text) "\\\"" text "\\\""
#define PB_NOTE_MEMBER(key, value) PB_NOTE_STRING(key) ":" PB_NOTE_STRING(value) ","

/*
 * PB_DLOPEN_NOTE() - Add an entry for @soname to the section .note.dlopen. Use it at file scope.
 *
 * @priority is "recommended" or "suggested". Each argument is a string literal with no quote or
 * backslash in it.
 *
 * Linkers and strip keep an allocated note, though nothing refers to it. This is not a C object,
 * because a compiler or a sanitizer may pad one, and notes must follow each other without a gap.
 */
/* clang-format off */
#define PB_DLOPEN_NOTE(soname, feature, priority, description)				\
	__asm__(".pushsection .note.dlopen, \"a\", %note\n"				\
		".balign 4\n"								\
		".4byte 4, 2f - 1f, 0x407c0c0a\n" /* the two sizes, and the type */	\
		".asciz \"FDO\"\n"							\
		"1: .asciz \"[{"							\
			PB_NOTE_MEMBER("feature", feature)				\
			PB_NOTE_MEMBER("description", description)			\
			PB_NOTE_MEMBER("priority", priority)				\
			PB_NOTE_STRING("soname") ":[" PB_NOTE_STRING(soname) "]}]\"\n"	\
		"2: .balign 4\n"							\
		".popsection")
/* clang-format on */
