/* Surviving the SIGBUS that comes of reading a mapped file which has been truncated. */
#pragma once

/* Puts cperf's handler in front of the program's, unless it is there already. It passes on every
 * SIGBUS that is not about a Mapping. Call it again after code has run that may set a handler, as
 * Python's faulthandler.enable() does. */
void sigbus_install_handler(void);
