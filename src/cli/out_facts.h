/* SPDX-License-Identifier: MIT */
/* Results that both info and doctor show. */
#pragma once

#include "cli/cli.h"
#include "system/system.h"

/* The text, if there is a @subject, says that it is on, off or unknown. */
static inline void out_answer(struct pb_out *out, const char *key, enum pb_answer answer,
			      const char *subject)
{
	if (subject)
		out_text(out, "%s is ", subject);
	if (answer == PB_UNKNOWN)
		out_string(out, key, NULL, subject ? "|unknown" : NULL);
	else
		out_bool(out, key, answer == PB_YES, subject ? "on|off" : NULL);
}

/* @driver is "" if the card has none. */
static inline void out_card_state(struct pb_out *out, const char *driver, enum pb_answer bus_master)
{
	out_string(out, "driver", *driver ? driver : NULL, "bound to {}|no driver");
	out_answer(out, "bus_master", bus_master, "; bus mastering");
}
