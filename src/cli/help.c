/* SPDX-License-Identifier: MIT */
#include "cli/help.h"

#define COMMON                                                          \
	"  --json           Print one JSON object, also for an error\n" \
	"  -h, --help       Show this text\n"

const char pb_help[] =
	"Usage: physbuf VERB [OPTION]... [OPERAND]...\n"
	"Inspect memory that devices write to, and find out why copies from it are slow.\n"
	"\n"
	"Verbs:\n"
	"  info SPEC        Open a buffer and show its properties\n"
	"  why SPEC         Explain slow copies from it, or use --pid for a program\n"
	"  doctor           Show what this machine offers and what is misconfigured\n"
	"  reserve SIZE     Propose a safe memmap= boot parameter, or --check one\n"
	"  copy FROM TO     Copy between buffers and files\n"
	"  bench [SPEC]     Compare copy bandwidth with memcpy and cudaMemcpy\n"
	"\n"
	"Options:\n" COMMON "  -V, --version    Show the version\n"
	"\n"
	"A SPEC names memory: 1G, huge:1G, anon:1G, reserved, reserved:1G@0x100000000,\n"
	"dax:/dev/dax0.0, file:/dev/udmabuf0 or gpu:1G. See physbuf-spec(7).\n"
	"\n"
	"Examples:\n"
	"  sudo physbuf doctor\n"
	"  sudo physbuf why --pid \"$(pidof capture)\"\n"
	"  sudo physbuf copy reserved shot.raw\n"
	"\n"
	"No verb changes a setting: it prints the command that would. The exit status is\n"
	"0 for success, 1 for a failure or a problem found, and 2 for a usage error.\n"
	"See 'physbuf VERB --help' and physbuf(1).\n";

const char pb_help_info[] =
	"Usage: physbuf info [OPTION]... SPEC\n"
	"Open a buffer and show its source, size, cache type, pages, node, extents and\n"
	"CUDA registration mode. Its contents are not changed.\n"
	"\n"
	"Options:\n"
	"  --device PCI     Show the bus addresses for this device, not physical ones\n"
	"  --all            List every extent, not only the first 8\n" COMMON "\n"
	"Examples:\n"
	"  physbuf info 1G\n"
	"  sudo physbuf info reserved --device 0000:17:00.0\n"
	"  physbuf info huge:1G,cuda=on --json\n";

const char pb_help_why[] =
	"Usage: physbuf why [OPTION]... SPEC\n"
	"       physbuf why [OPTION]... --pid PID\n"
	"Explain why copies from a buffer, or from the mappings of a running program, are\n"
	"slow, and how to fix that. The program is not stopped, nor its memory accessed.\n"
	"\n"
	"Options:\n"
	"  --pid PID        Inspect this process\n" COMMON "\n"
	"Examples:\n"
	"  sudo physbuf why reserved\n"
	"  sudo physbuf why --pid \"$(pidof capture)\"\n"
	"\n"
	"The exit status is 1 if there is a problem. See physbuf-findings(7).\n";

const char pb_help_doctor[] =
	"Usage: physbuf doctor [OPTION]...\n"
	"Show what this machine offers, then what is misconfigured and how to fix it.\n"
	"Without root, it lists what it could not check.\n"
	"\n"
	"Options:\n"
	"  --no-gpu         Do not start CUDA or use any GPU\n" COMMON "\n"
	"Examples:\n"
	"  sudo physbuf doctor\n"
	"  physbuf doctor --json | jq -r '.findings[].id'\n"
	"\n"
	"The exit status is 1 if there is a problem. See physbuf-doctor(7).\n";

const char pb_help_reserve[] =
	"Usage: physbuf reserve [OPTION]... SIZE\n"
	"       physbuf reserve [OPTION]... --check FILE\n"
	"Propose a memmap= that is safe on this machine, escaped for each boot loader, or\n"
	"show what a kernel command line would do before you reboot. Neither needs root.\n"
	"\n"
	"Options:\n"
	"  --dma-bits N     Stay within the DMA address width of an N-bit card\n"
	"  --check FILE     A file of GRUB, systemd-boot, extlinux or TuneD, text from\n"
	"                   one, or a kernel command line; see physbuf-boot(7)\n" COMMON "\n"
	"Examples:\n"
	"  physbuf reserve 4G\n"
	"  physbuf reserve 256M --dma-bits 32\n"
	"  physbuf reserve --check /etc/default/grub\n"
	"\n"
	"The exit status is 1 if SIZE does not fit, or if the command line is harmful or\n"
	"reserves nothing. See physbuf-reserved(7).\n";

const char pb_help_copy[] =
	"Usage: physbuf copy [OPTION]... FROM TO\n"
	"Copy all of FROM to the start of TO.\n"
	"\n"
	"An operand is a spec if it starts with huge, anon, reserved, dax, file or gpu\n"
	"and then ':', ',' or nothing. Anything else is a path, such as ./reserved.\n"
	"'-' is standard input or output.\n"
	"\n"
	"Input must fill a buffer exactly. Input that is too long or too short is\n"
	"rejected, before anything is written if its size can be known.\n"
	"\n"
	"Options:\n"
	"  --size SIZE      Copy only the first SIZE bytes\n"
	"  --short          Accept input that ends early; leave the rest as it is\n" COMMON "\n"
	"Examples:\n"
	"  sudo physbuf copy reserved shot.raw\n"
	"  sudo physbuf copy --short waveform.raw reserved:1G@0x100000000\n"
	"  sudo physbuf copy --size 4K reserved - | hexdump -C\n";

const char pb_help_bench[] =
	"Usage: physbuf bench [OPTION]... [SPEC]\n"
	"Measure the bandwidth of copies between a buffer, pageable memory and the GPU,\n"
	"against memcpy and cudaMemcpy, from small sizes to large. SPEC defaults to 256M.\n"
	"Memory that this command did not allocate is only read.\n"
	"\n"
	"Options:\n"
	"  --write          Also time writes to it, which destroy its contents\n"
	"  --force          Allow device memory, where even a read may have side effects\n"
	"  --size SIZE      Time only this size\n"
	"  --stream         Time a feed from a ring in the buffer to the GPU instead, by\n"
	"                   block size. SPEC then defaults to 1G\n"
	"  --no-gpu         Do not start CUDA or use any GPU\n" COMMON "\n"
	"Examples:\n"
	"  physbuf bench\n"
	"  physbuf bench --stream 1G,cuda=off\n"
	"  sudo physbuf bench reserved\n"
	"  sudo physbuf bench --force file:/dev/uio0,size=16M\n";
