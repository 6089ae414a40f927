// SPDX-License-Identifier: MIT
/* The report on a running program. It uses only /proc, and neither stops nor reads the program. */

#include "explain/explain.h"

struct scan {
	struct physbuf_report *report;
	const struct pb_style *style;
	pid_t pid;
	unsigned int seen, listed;
};

/* GPU drivers and the kernel's ring buffers create dozens of mappings that no card writes to. */
static bool is_driver_internal(const char *path)
{
	static const char *const prefixes[] = { "/dev/nvidia", "/dev/dri/", "/dev/kfd",
						"anon_inode:" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool is_worth_listing(const struct pb_vma *vma, const struct pb_backing *backing)
{
	if (backing->kind == PB_BACKING_PAGEABLE)
		return backing->page_size > pb_page_size();
	return backing->kind != PB_BACKING_DRIVER || !is_driver_internal(vma->path);
}

static int scan_mapping(const struct pb_vma *vma, void *context)
{
	struct scan *scan = context;
	struct pb_backing backing;
	struct pb_facts facts;
	int ret;

	scan->seen++;
	ret = pb_backing_of_vma(&backing, PB_LIVE, scan->pid, vma);
	if (ret == -EFAULT) /* it has just been unmapped */
		return 0;
	if (ret || !is_worth_listing(vma, &backing))
		return ret;
	ret = pb_facts_of_mapping(&facts, scan->pid, vma, &backing);
	if (ret)
		return ret;

	scan->listed++;
	pb_endpoint_describe(scan->report, "mapping", NULL, &facts.src, scan->style);
	pb_check_facts(scan->report, &facts);
	return 0;
}

static int fail_for_process(pid_t pid, int error)
{
	if (error == -ENOENT || error == -ESRCH)
		return pb_fail(-ESRCH, "there is no process %d; find the id with pidof NAME", pid);
	if (error == -EACCES || error == -EPERM)
		return pb_fail(-EACCES,
			       "this user may not read the mappings of process %d; run: "
			       "sudo physbuf why --pid %d",
			       pid, pid);
	return error;
}

static int scan_process(struct scan *scan)
{
	struct physbuf_report *report = scan->report;
	char *name;
	size_t length;
	int ret = pb_read_file(&name, &length, PB_LIVE, "%s/comm", PB_PROC(scan->pid));

	if (ret)
		return ret;
	if (length)
		name[length - 1] = '\0'; /* only the last: a name may contain newlines */
	pb_strbuf_addf(&report->text, "Process %d (", scan->pid);
	pb_strbuf_add_escaped(&report->text, name);
	pb_strbuf_addf(&report->text, ")\n");
	pb_json_object(&report->json, NULL);
	pb_json_index(&report->json, "pid", scan->pid);
	pb_json_string(&report->json, "name", name);
	free(name);

	pb_json_array(&report->json, "mappings");
	ret = pb_maps_walk(PB_LIVE, scan->pid, PB_MAPS, 0, scan_mapping, scan);
	pb_json_end_array(&report->json);
	if (ret || scan->seen)
		return ret;
	return pb_fail(-EINVAL,
		       "process %d has no mappings: it is a kernel thread, or its main "
		       "thread has ended; name a thread that is running",
		       scan->pid);
}

int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style)
{
	struct scan scan = { .style = style, .pid = pid };
	int ret = pb_report_new(&scan.report);

	if (ret)
		return ret;
	ret = scan_process(&scan);
	if (ret) {
		physbuf_report_free(scan.report);
		return fail_for_process(pid, ret);
	}
	return pb_explain_finish(report, scan.report,
				 scan.listed ? "none of these mappings is known to be slow" :
					       "it maps no device memory and no huge pages",
				 style);
}
