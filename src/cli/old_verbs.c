/* SPDX-License-Identifier: MIT */
/* A verb's own definition replaces the one here. */
#include "cli/cli.h"

#pragma weak pb_cli_reserve

int pb_cli_old_run(const struct pb_verb *verb, char **words)
{
	int count = 0;

	while (words[count])
		count++;
	return verb->old_run(count, words);
}

static const struct pb_option reserve_options[] = {
	{ "dax", NULL, "Set up device DAX: no root, and no CPU copy to a GPU", .flag = NULL },
	{ "huge", NULL, "The same with one contiguous buffer of huge pages", .flag = NULL },
	{ "group", "GROUP", "Give that memory to this group", .flag = NULL },
	{ "setup", NULL, "Print only the script that root runs after the reboot", .flag = NULL },
	{ "dma-bits", "N", "Stay within the DMA address width of an N-bit card", .flag = NULL },
	{ "check", "FILE",
	  "A file of GRUB, systemd-boot, extlinux or TuneD, text from\n"
	  "one, or a kernel command line; see physbuf-boot(7)",
	  .flag = NULL },
	{ 0 },
};

__attribute__((weak)) const struct pb_verb pb_verb_reserve = {
	.name = "reserve",
	.operands = "SIZE",
	.instead = "--check FILE",
	.summary = "Propose a safe memmap= boot parameter, or --check one",
	.description =
		"Propose a memmap= that is safe on this machine, escaped for each boot loader, or\n"
		"show what a kernel command line would do before you reboot. Neither needs root.\n",
	.examples = "  physbuf reserve 4G --dax --group daq\n"
		    "  physbuf reserve 256M --dma-bits 32\n"
		    "  physbuf reserve --check /etc/default/grub\n",
	.notes = "The exit status is 1 if SIZE does not fit, or if the command line is harmful or\n"
		 "reserves nothing. See physbuf-reserved(7).\n",
	.options = reserve_options,
	.old_run = pb_cli_reserve,
};
