/* SPDX-License-Identifier: MIT */
/* What people type: sizes, names and specs. */
#include "source/source.h"
#include "target.h"

static void parse_size(const char *text)
{
	uint64_t size, again;

	if (!ACCEPTS(pb_parse_size("the size", text, &size)))
		return;
	holds(!pb_parse_size("the size", PB_SIZE_SPEC(size), &again) && again == size);
	holds(strchr(PB_SIZE(size), ' '));
}

const struct target size_target = {
	"size",
	parse_size,
	.seeds = (const struct seed[]){ SEED("1.5 GiB\n"),
					SEED("0x4000_0000"),
					SEED("010M"),
					SEED("18446744073709551615"),
					SEED("16383.999P"),
					{ 0 } },
};

static void parse_name(const char *text)
{
	char name[PB_PCI_NAME_SIZE], again[PB_PCI_NAME_SIZE];

	if (ACCEPTS(pb_check_name(text)))
		holds(*text && *text != '.' && !strchr(text, '/') && strlen(text) <= PB_NAME_MAX);
	if (ACCEPTS(pb_parse_pci_name(text, name)))
		holds(!strchr(name, '/') && !pb_parse_pci_name(name, again) &&
		      !strcmp(name, again));
}

const struct target name_target = {
	"name",
	parse_name,
	.seeds =
		(const struct seed[]){
			SEED("adc-0.raw"), SEED("17:00.0"), SEED("00010000:1A:1f.7"), { 0 } },
};

#define ENDS(array) (strnlen((array), sizeof(array)) < sizeof(array))

static void check_spec(const struct pb_spec *spec)
{
	holds(ENDS(spec->path) && ENDS(spec->name) && ENDS(spec->near));
	holds(spec->size <= PB_SIZE_MAX && spec->offset <= INT64_MAX - spec->size);
	holds(spec->address <= UINT64_MAX - spec->size);
	holds(spec->gpu >= -1 && spec->gpu < PB_GPUS_MAX && spec->node >= -1);
	holds(spec->dma_bits <= 64 && (!spec->page || pb_is_power_of_two(spec->page)));
	holds(!spec->name[0] || !pb_check_name(spec->name));
}

static void parse_spec(const char *text)
{
	struct pb_spec spec;
	bool names_source = pb_spec_names_source(text);

	if (ACCEPTS(pb_spec_parse(&spec, text))) {
		check_spec(&spec);
		holds(!names_source || spec.kind != PB_KIND_BEST);
	}
	for (enum pb_kind kind = PB_KIND_FD; kind <= PB_KIND_WRAP; kind++)
		if (ACCEPTS(pb_spec_parse_options(&spec, kind, text)))
			check_spec(&spec);
}

const struct target spec_target = {
	"spec",
	parse_spec,
	.seeds =
		(const struct seed[]){
			SEED("1G,page=2M,node=1,readonly,cuda=auto"),
			SEED("huge:1.5G,near=0000:17:00.0,name=adc,contiguous"),
			SEED("anon:4K,cuda=on,gpu=0"),
			SEED("reserved:1G@0x1fc000000,cache=wc,dma_bits=32,nonexclusive,force"),
			SEED("reserved:/reserved-memory/adc@70000000,cuda=io"),
			SEED("file:/tmp/a\\,b\\\\c,size=1M,offset=0x1000"),
			SEED("dax:/dev/dax0.0,size=2M"),
			SEED("gpu:1G,gpu=1"),
			SEED("size=4K, offset=8K,cache=uc\n"),
			{ 0 },
		},
};
