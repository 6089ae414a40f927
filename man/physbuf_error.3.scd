physbuf_error(3)

# NAME

physbuf_error, physbuf_version - get the last error message, or the library's version

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*const char \*physbuf_error(void);*

*const char \*physbuf_version(void);*

# DESCRIPTION

When a function of this library fails, it returns a negative errno, such as
*-EBUSY*, and stores a message for the calling thread. Use the return value, not
_errno_.

*physbuf_error*() returns that message. It gives the numbers, the cause and,
after a semicolon, what to do. It is in English, has at most 2,047 bytes, and
has no trailing newline. The wording is for people and may change, so a program
should act on the return value.

The message is meaningful only directly after a failure. A later call that succeeds
does not clear it, and may replace it. *physbuf_close*(3) preserves it. Copy the
message to keep it across other calls, or to pass it to another thread.

*physbuf_version*() returns the version of the library that is running, such as
"1.1.0". The integer constants *PHYSBUF_VERSION_MAJOR*, *PHYSBUF_VERSION_MINOR*
and *PHYSBUF_VERSION_PATCH* give the version of the header, and can be tested
with *#if*. The header of 1.0 does not define them.

# RETURN VALUE

Neither function returns NULL, and the caller must not free the strings. The message
is empty in a new thread, and its storage lasts as long as the thread.

# ERRORS

None.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

int open_or_log(struct physbuf **buf, const char *spec)
{
	int ret = physbuf_open(buf, spec);

	if (ret < 0)
		fprintf(stderr, "libphysbuf %s: %s\\n", physbuf_version(),
			physbuf_error());
	return ret;
}
```

# SEE ALSO

*physbuf_explain*(3), *physbuf*(7)
