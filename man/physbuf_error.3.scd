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

A function that fails returns a negative errno, such as *-EBUSY*, and stores a message
for the calling thread. Act on the return value, not on _errno_ or on the message, whose
wording may change. Besides the errors that its page lists, a call on a handle that was
inherited through *fork*(2) fails with *-EPERM*; see *physbuf-threads*(7).

*physbuf_error*() returns that message. It gives the numbers, the cause and, after a
semicolon, what to do, in at most 2,047 bytes of English with no trailing newline. It is
empty in a new thread, and its storage lasts as long as the thread. A later call that
succeeds does not clear it, and may replace it, though *physbuf_close*(3) never does. So
copy it to keep it, or to pass it to another thread.

*physbuf_version*() returns the version of the library that is running, such as "1.2.0".
*PHYSBUF_VERSION_MAJOR*, *PHYSBUF_VERSION_MINOR* and *PHYSBUF_VERSION_PATCH* give that
of the header, and can be tested with *#if*. The header of 1.0 does not define them.

# ERRORS

None. Neither function returns NULL, and the caller must not free the strings.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_explain*(3), *physbuf*(7)
