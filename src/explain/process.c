// SPDX-License-Identifier: MIT
/* The report on a running program, from /proc alone: it is not stopped, nor its memory read. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "explain/explain.h"
#include "explain/judge.h"

struct survey {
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
	if (backing->kind == PB_BACKING_ORDINARY)
		return backing->page_size > pb_page_size();
	return backing->kind != PB_BACKING_DRIVER || !is_plumbing(vma->path);
}

static int visit(const struct pb_vma *vma, void *context)
{
	struct survey *survey = context;
	struct pb_backing backing;
	struct pb_facts facts;
	int ret;

	survey->seen++;
	ret = pb_backing_of_vma(&backing, PB_LIVE, survey->pid, vma);
	if (ret == -EFAULT) /* it was unmapped meanwhile */
		return 0;
	if (ret || !is_of_interest(vma, &backing))
		return ret;
	ret = pb_facts_of_mapping(&facts, survey->pid, vma, &backing);
	if (ret)
		return ret;

	survey->listed++;
	pb_say_side(&survey->report->text, "mapping", &facts.src, survey->style);
	pb_put_side(&survey->report->json, NULL, &facts.src);
	pb_judge(survey->report, &facts);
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

static int survey_process(struct survey *survey)
{
	struct physbuf_report *report = survey->report;
	char *name;
	size_t length;
	int ret = pb_read_file(&name, &length, PB_LIVE, "%s/comm", PB_PROC(survey->pid));

	if (ret)
		return ret;
	if (length)
		name[length - 1] = '\0'; /* a name may hold line ends of its own */
	pb_say(&report->text, "Process %d (", survey->pid);
	pb_say_safe(&report->text, name);
	pb_say(&report->text, ")\n");
	pb_json_object(&report->json, NULL);
	pb_json_index(&report->json, "pid", survey->pid);
	pb_json_string(&report->json, "name", name);
	free(name);

	pb_json_array(&report->json, "mappings");
	ret = pb_maps_walk(PB_LIVE, survey->pid, PB_MAPS, visit, survey);
	pb_json_end_array(&report->json);
	if (ret || survey->seen)
		return ret;
	return pb_fail(-EINVAL,
		       "process %d has no mappings: it is a kernel thread, or its first "
		       "thread has ended; name a thread that is running",
		       survey->pid);
}

int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style)
{
	struct survey survey = { .style = style, .pid = pid };
	int ret = pb_report_new(&survey.report);

	if (ret)
		return ret;
	ret = survey_process(&survey);
	if (ret) {
		physbuf_report_free(survey.report);
		return refuse(pid, ret);
	}
	return pb_explain_finish(report, survey.report,
				 survey.listed ? "none of these mappings is known to be slow" :
						 "it maps no device's memory, only ordinary memory",
				 style);
}
