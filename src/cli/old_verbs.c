/* SPDX-License-Identifier: MIT */
/* A verb's own definition replaces the one here. */
#include "cli/cli.h"

#pragma weak pb_cli_reserve
#pragma weak pb_cli_record
#pragma weak pb_cli_replay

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

static const struct pb_option record_options[] = {
	{ "wait", NULL, "Wait until the ring exists and has a living writer", .flag = NULL },
	{ "oldest", NULL, "Start at the oldest data in the ring, not at the newest", .flag = NULL },
	{ "size", "SIZE", "Stop after SIZE bytes", .flag = NULL },
	{ "rotate", "SIZE", "Write whole recordings of SIZE: BASE-000000, and so on",
	  .flag = NULL },
	{ "lossy", NULL, "Never delay the writer; lose data instead", .flag = NULL },
	{ "force", NULL, "Replace files that exist", .flag = NULL },
	{ 0 },
};

__attribute__((weak)) const struct pb_verb pb_verb_record = {
	.name = "record",
	.operands = "RING BASE",
	.missing = "RING and BASE are both needed, as in \"record adc shot\"",
	.summary = "Write a ring's stream to a SigMF recording",
	.description =
		"Write a ring's stream to BASE.sigmf-data and BASE.sigmf-meta, until it ends or\n"
		"until Ctrl-C. Every gap is marked. The files stay valid even after kill -9.\n",
	.examples = "  physbuf record adc shot\n"
		    "  physbuf record --wait --rotate 4G root/adc /data/night\n",
	.notes = "The exit status is 1 if anything was lost, or if the writer died. See\n"
		 "physbuf-recording(5).\n",
	.options = record_options,
	.old_run = pb_cli_record,
};

static const struct pb_option replay_options[] = {
	{ "readers", "N", "Wait for N holding readers first", .flag = NULL },
	{ "rate", "RATE", "Bytes a second, such as 100M; or 'real', as it was recorded",
	  .flag = NULL },
	{ "loop", NULL, "Start again at the end, until Ctrl-C", .flag = NULL },
	{ "memory", "SPEC", "Use this memory for the ring, not 64 MiB of /dev/shm", .flag = NULL },
	{ "group", "GROUP", "Let this group's members read the ring, as USER/RING", .flag = NULL },
	{ "header", "K=V", "Add or replace a key of the header; may be repeated", .flag = NULL },
	{ 0 },
};

__attribute__((weak)) const struct pb_verb pb_verb_replay = {
	.name = "replay",
	.operands = "FILE RING",
	.missing = "FILE and RING are both needed, as in \"replay shot adc\"",
	.summary = "Play a recording into a new ring",
	.description =
		"Create RING and play a recording into it, with its header, frames and gaps, as\n"
		"fast as its readers allow. FILE is a SigMF recording's base name, one of its\n"
		"files, or a .sigmf archive. Any other file, or '-', is played as raw bytes.\n",
	.examples = "  physbuf replay --readers 1 shot adc\n"
		    "  physbuf replay --loop --rate real shot.sigmf adc\n"
		    "  physbuf replay --header datatype=ci16_le --rate 1G samples.raw adc\n",
	.options = replay_options,
	.old_run = pb_cli_replay,
};
