# Reads QEMU's log of accesses to the BAR, as bracketed by accesses.c. Prints a line for each
# fault, then one for each job: how many calls it made and how many faults they had.

function hex(text, i, value) {
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function fault(what) {
	if (faults[job]++ < 20)
		printf "%s of %d bytes at %d: %s\n", job, size, offset, what
}

function finish(i) {
	for (i = offset; i < offset + size; i++) {
		if (!(i in touched)) {
			fault("byte " i " is left out")
			break
		}
	}
	split("", touched)
	calls[job]++
	job = ""
}

function access(writes, at, width, i) {
	if (writes != (job != "read"))
		return fault((writes ? "a store to " : "a load from ") at)
	if (at % width)
		fault("an unaligned access of " width " at " at)
	if (at < offset || at + width > offset + size)
		fault("an access outside the range, at " at)
	for (i = at; i < at + width; i++)
		if (touched[i]++)
			fault("byte " i " is touched again")
}

BEGIN {
	split("wrap write fill read control", jobs)
	marks = 2 ^ 20 - 16
}

/'nvme-cmb'/ {
	for (i = 2; i < NF; i += 2)
		field[$i] = $(i + 1)
	at = hex(substr(field["addr"], length(field["addr"]) - 4))
	if (at == marks)
		offset = hex(substr(field["value"], 3))
	else if (at == marks + 4)
		size = hex(substr(field["value"], 3))
	else if (at == marks + 8)
		job = jobs[hex(substr(field["value"], 3))]
	else if (at == marks + 12)
		finish()
	else if (job != "")
		access($1 ~ /write$/, at, field["size"])
}

END {
	for (job in calls)
		printf "%s: %d calls, %d faults\n", job, calls[job], faults[job]
}
