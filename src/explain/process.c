// SPDX-License-Identifier: MIT
/* The report on a running program, from /proc alone: it is not stopped, nor its memory read. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "explain/check.h"
#include "explain/explain.h"

struct memory_map {
	struct physbuf_report *report;
	const struct pb_style *style;
	pid_t pid;
	unsigned int seen, listed;
};

/* GPU drivers and the kernel's rings make dozens of mappings that no card writes to. */
static bool is_plumbing(const char *path)
{
	static const char *const prefixes[] = { "/dev/nvidia", "/dev/dri/", "/dev/kfd",
						"anon_inode:" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool is_of_interest(const struct pb_vma *vma, const struct pb_backing *backing)
{
	if (backing->kind == PB_BACKING_PAGEABLE)
		return backing->page_size > pb_page_size();
	return backing->kind != PB_BACKING_DRIVER || !is_plumbing(vma->path);
}

static int visit(const struct pb_vma *vma, void *context)
{
	struct memory_map *memory_map = context;
	struct pb_backing backing;
	struct pb_facts facts;
	int ret;

	memory_map->seen++;
	ret = pb_backing_of_vma(&backing, PB_LIVE, memory_map->pid, vma);
	if (ret == -EFAULT) /* it was unmapped meanwhile */
		return 0;
	if (ret || !is_of_interest(vma, &backing))
		return ret;
	ret = pb_facts_of_mapping(&facts, memory_map->pid, vma, &backing);
	if (ret)
		return ret;

	memory_map->listed++;
	pb_say_side(&memory_map->report->text, "mapping", &facts.src, memory_map->style);
	pb_put_side(&memory_map->report->json, NULL, &facts.src);
	pb_judge(memory_map->report, &facts);
	return 0;
}

static int refuse(pid_t pid, int error)
{
	if (error == -ENOENT || error == -ESRCH)
		return pb_fail(-ESRCH, "there is no process %d; pidof NAME gives a program's", pid);
	if (error == -EACCES || error == -EPERM)
		return pb_fail(-EACCES,
			       "this user may not see the mappings of process %d; run: "
			       "sudo physbuf why --pid %d",
			       pid, pid);
	return error;
}

static int survey_process(struct memory_map *memory_map)
{
	struct physbuf_report *report = memory_map->report;
	char *name;
	size_t length;
	int ret = pb_read_file(&name, &length, PB_LIVE, "%s/comm", PB_PROC(memory_map->pid));

	if (ret)
		return ret;
	if (length)
		name[length - 1] = '\0'; /* a name may hold line ends of its own */
	pb_strbuf_addf(&report->text, "Process %d (", memory_map->pid);
	pb_strbuf_add_escaped(&report->text, name);
	pb_strbuf_addf(&report->text, ")\n");
	pb_json_object(&report->json, NULL);
	pb_json_index(&report->json, "pid", memory_map->pid);
	pb_json_string(&report->json, "name", name);
	free(name);

	pb_json_array(&report->json, "mappings");
	ret = pb_maps_walk(PB_LIVE, memory_map->pid, PB_MAPS, visit, memory_map);
	pb_json_end_array(&report->json);
	if (ret || memory_map->seen)
		return ret;
	return pb_fail(-EINVAL,
		       "process %d has no mappings: it is a kernel thread, or its first "
		       "thread has ended; name a thread that is running",
		       memory_map->pid);
}

int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style)
{
	struct memory_map memory_map = { .style = style, .pid = pid };
	int ret = pb_report_new(&memory_map.report);

	if (ret)
		return ret;
	ret = survey_process(&memory_map);
	if (ret) {
		physbuf_report_free(memory_map.report);
		return refuse(pid, ret);
	}
	return pb_explain_finish(report, memory_map.report,
				 memory_map.listed ?
					 "none of these mappings is known to be slow" :
					 "it maps no device's memory, only ordinary memory",
				 style);
}
