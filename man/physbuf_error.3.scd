physbuf_error(3)

# NAME

physbuf_error, physbuf_version - why a call failed, and which library is running

# SYNOPSIS

*#include <physbuf.h>*

*const char \*physbuf_error(void);*

*const char \*physbuf_version(void);*

# DESCRIPTION

A function of this library that fails returns a negative errno, such as
*-EBUSY*, and leaves a message for the calling thread. Do not look at _errno_
itself.

*physbuf_error*() returns that message: the numbers, the cause, and after a
semicolon what to do. It is English, has at most 2,047 bytes, and ends without a
newline. The words are for people and may change, so let a program decide by the
return value.

The message means something only straight after a failure. A later call that
succeeds does not clear it, and may replace it. *physbuf_close*(3) keeps it. To
keep it across other calls, or hand it to another thread, copy it.

*physbuf_version*() returns the version of the library that is running, such as
"1.0.0". *pkg-config --modversion physbuf* gives the one that a build would use.

# RETURN VALUE

Neither returns NULL, and the caller frees neither. The message is empty in a
new thread, and its storage lasts as long as the thread.

# ERRORS

None.

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

int open_or_log(struct physbuf **buf, const char *spec)
{
	int ret = physbuf_open(buf, spec);

	if (ret < 0)
		fprintf(stderr, "libphysbuf %s: %s\\n", physbuf_version(), physbuf_error());
	return ret;
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_explain*(3), *physbuf*(7)
