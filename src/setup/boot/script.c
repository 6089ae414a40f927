/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#define ASSIGNMENTS_MAX 1024

struct lexer {
	const struct pb_scope *scope;
	struct pb_boot_file *file;
	struct pb_word *word;
	char quote; /* that is open, or 0 */
};

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static const char *language(const struct pb_scope *scope)
{
	return scope->shell ? "the shell" : "GRUB";
}

struct pb_variable *pb_scope_set(struct pb_scope *scope, struct pb_boot_file *file,
				 const char *name, const char *value, const char *unknown)
{
	struct pb_variable *variable;

	if (++scope->count > ASSIGNMENTS_MAX)
		pb_boot_fail(file->boot, -E2BIG,
			     "%s: there are more than %d assignments; check a smaller part",
			     pb_boot_where(file), ASSIGNMENTS_MAX);
	variable = pb_boot_alloc(file->boot, sizeof(*variable));
	if (!variable)
		return NULL;
	*variable = (struct pb_variable){
		.name = pb_boot_format(file->boot, "%s", name),
		.value = pb_boot_format(file->boot, "%s", value),
		.unknown = unknown,
		.path = file->path,
		.where = pb_boot_where(file),
		.previous = scope->last,
	};
	scope->last = variable;
	return variable;
}

const struct pb_variable *pb_variable_find(const struct pb_variable *last, const char *name)
{
	while (last && strcmp(last->name, name) != 0)
		last = last->previous;
	return last;
}

/* GRUB's "export NAME" is recorded as an assignment to those two words. */
static bool is_hidden(const struct pb_scope *scope, struct pb_boot *boot,
		      const struct pb_variable *variable)
{
	return *variable->value && pb_variable_find(scope->inherited, variable->name) == variable &&
	       !pb_variable_find(scope->last, pb_boot_format(boot, "export %s", variable->name));
}

const char *pb_scope_get(const struct pb_scope *scope, struct pb_boot_file *file, const char *name,
			 const char **unknown)
{
	const struct pb_variable *variable = pb_variable_find(scope->last, name);
	struct pb_boot *boot = file->boot;

	/* A number is a positional parameter, which no other file can set. */
	if (*unknown || (!variable && is_one_of(*name, PB_DIGITS)))
		return "";
	if (!variable && scope->unreadable)
		*unknown = pb_boot_format(boot,
					  "%s: $%s may be set in %s, which cannot be read; run the "
					  "check as root",
					  pb_boot_where(file), name, scope->unreadable);
	else if (!variable)
		*unknown =
			pb_boot_format(boot,
				       "%s: %s expands $%s, which nothing that was read sets; "
				       "check the whole file by its path, or remove or escape it",
				       pb_boot_where(file), language(scope), name);
	else if (is_hidden(scope, boot, variable))
		*unknown = pb_boot_format(boot,
					  "%s: $%s is empty in a submenu with some builds of GRUB; "
					  "add \"export %s\" where it is set",
					  pb_boot_where(file), name, name);
	else
		*unknown = variable->unknown;
	return variable ? variable->value : "";
}

void pb_word_append(struct pb_word *word, struct pb_boot_file *file, char byte)
{
	if (word->length + 1 >= sizeof(word->text)) {
		pb_boot_fail(file->boot, -E2BIG,
			     "%s: the text has more than %d bytes, far more than a kernel reads",
			     pb_boot_where(file), PB_BOOT_LINE_MAX - 1);
		return;
	}
	word->text[word->length++] = byte;
	word->text[word->length] = '\0';
}

static const char *describe(const struct pb_scope *scope, struct pb_boot_file *file)
{
	return pb_boot_format(
		file->boot,
		"%s: %s gives \"%s\" a special meaning, so what reaches the kernel is "
		"unknown; quote or escape it, or write out its result",
		pb_boot_where(file), language(scope), pb_boot_excerpt(file->boot, file->at));
}

void pb_script_reject(const struct pb_scope *scope, struct pb_boot_file *file)
{
	pb_boot_fail(file->boot, -EINVAL, "%s", describe(scope, file));
}

/* Skip to @end, over a construct that has no effect but its own unknown value. */
static void skip_unknown(struct lexer *lexer, const char *end)
{
	if (!end) {
		pb_script_reject(lexer->scope, lexer->file);
		return;
	}
	lexer->word->unknown = lexer->word->unknown ?: describe(lexer->scope, lexer->file);
	lexer->file->at = end;
}

/* Return what follows the command substitution at @at, or NULL unless it ends on this line. */
static const char *substitution_end(const char *at)
{
	bool backquoted = *at == '`';
	char quote = 0;
	int depth = 0;

	for (at++; *at && *at != '\n'; at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (backquoted ? *at == '`' : !quote && *at == ')' && !--depth)
			return at + 1;
		else if (!backquoted && (quote ? *at == quote : is_one_of(*at, "'\"")))
			quote = quote ? 0 : *at;
		else if (!quote && *at == '(')
			depth++;
	}
	return NULL;
}

/* GRUB splits an unquoted value between its words, but not at blanks before or after them. */
static void append_value(struct lexer *lexer, const char *value)
{
	bool split = !lexer->scope->shell && !lexer->quote;

	for (const char *at = value; *at && !lexer->file->boot->error;) {
		size_t blanks = split ? strspn(at, PB_BLANK "\n") : 0;

		if (!blanks)
			pb_word_append(lexer->word, lexer->file, *at++);
		else if (at > value && at[blanks])
			pb_word_append(lexer->word, lexer->file, '\0');
		at += blanks;
	}
}

/* The shell's $16 is $1 and a 6. GRUB takes all the digits. */
static size_t name_length(const struct lexer *lexer, const char *name, bool braces)
{
	if (!is_one_of(*name, PB_DIGITS))
		return strspn(name, PB_NAME);
	return lexer->scope->shell && !braces ? 1 : strspn(name, PB_DIGITS);
}

static const char *value_of(struct lexer *lexer, const char *name, size_t length)
{
	return pb_scope_get(lexer->scope, lexer->file,
			    pb_boot_copy(lexer->file->boot, name, length), &lexer->word->unknown);
}

/* Expand $NAME or ${NAME}. Returns false if the '$' starts something else. */
static bool expand_variable(struct lexer *lexer)
{
	bool braces = lexer->file->at[1] == '{';
	const char *name = lexer->file->at + 1 + braces;
	size_t length = name_length(lexer, name, braces);

	if (!length || (braces && name[length] != '}'))
		return false;
	append_value(lexer, value_of(lexer, name, length));
	lexer->file->at = name + length + braces;
	return true;
}

/* Expand the shell's ${NAME:-TEXT} or ${NAME:+TEXT}, where TEXT has no quoting. */
static void expand_alternative(struct lexer *lexer, const char *name, size_t length)
{
	struct pb_boot_file *file = lexer->file;
	const char *value = value_of(lexer, name, length), *unknown = lexer->word->unknown;
	size_t start = lexer->word->length;

	for (file->at = name + length + 2; *file->at != '}' && !file->boot->error;) {
		if (*file->at && !is_one_of(*file->at, "$`\\'\"\r\n"))
			pb_word_append(lexer->word, file, *file->at++);
		else if (*file->at != '$' || !expand_variable(lexer))
			pb_script_reject(lexer->scope, file);
	}
	file->at += *file->at == '}';

	if ((name[length + 1] == '+') == (*value != '\0'))
		return;
	lexer->word->text[start] = '\0';
	lexer->word->length = start;
	lexer->word->unknown = unknown;
	append_value(lexer, value);
}

static void expand_braces(struct lexer *lexer)
{
	const char *name = lexer->file->at + 2, *end = name + strcspn(name, "}{=`(\\'\"\n");
	size_t length = name_length(lexer, name, true);

	if (length && name[length] == ':' && is_one_of(name[length + 1], "+-"))
		expand_alternative(lexer, name, length);
	else
		skip_unknown(lexer, *end == '}' ? end + 1 : NULL);
}

static void expand(struct lexer *lexer)
{
	const char *next = lexer->file->at + 1;
	bool shell = lexer->scope->shell;

	if (expand_variable(lexer))
		return;
	if (shell && *next == '{')
		expand_braces(lexer);
	else if (shell && *next == '(')
		skip_unknown(lexer, next[1] == '(' ? NULL : substitution_end(next - 1));
	else if (!shell && !lexer->quote && *next == '"')
		lexer->file->at++; /* a string for GRUB to translate */
	else if (is_one_of(*next, "?#*@"))
		skip_unknown(lexer, next + 1);
	else
		skip_unknown(lexer, lexer->quote ? next : NULL);
}

static void unescape(struct lexer *lexer)
{
	struct pb_boot_file *file = lexer->file;
	char next = file->at[1];

	if (!next && !lexer->quote)
		pb_boot_reject(file,
			       "the backslash at the end joins the next line to it; remove it");
	if (!next || next == '\r' ||
	    (lexer->quote && !is_one_of(next, lexer->scope->shell ? "$\"\\\n`" : "$\"\\\n"))) {
		pb_word_append(lexer->word, file, *file->at++);
		return;
	}
	if (next != '\n')
		pb_word_append(lexer->word, file, next);
	file->at += 2;
}

static bool ends_word(const struct pb_scope *scope, char c)
{
	return !c || strchr(scope->shell ? PB_BLANK "\n;|&<>()" : PB_BLANK "\n;|&<>{}", c);
}

static void read_character(struct lexer *lexer)
{
	struct pb_boot_file *file = lexer->file;
	bool shell = lexer->scope->shell, literal = lexer->quote == '\'';
	char c = *file->at;

	if (lexer->quote ? c == lexer->quote : is_one_of(c, "'\"")) {
		lexer->quote = lexer->quote ? 0 : c;
		file->at++;
	} else if (shell && c == '\r') {
		pb_boot_reject(file,
			       "the shell takes the carriage return of a CRLF line end as part "
			       "of a value or a command; save the file with LF line ends");
	} else if (!literal && c == '\\') {
		unescape(lexer);
	} else if (!literal && c == '$') {
		expand(lexer);
	} else if (shell && !literal && c == '`') {
		skip_unknown(lexer, substitution_end(file->at));
	} else if (shell && !lexer->quote && c == '~') {
		skip_unknown(lexer, file->at + 1);
	} else {
		pb_word_append(lexer->word, file, *file->at++);
	}
}

/* GRUB drops a line that starts with '#' before it parses, and continues with the one after it. */
static void check_continuation(const struct pb_scope *scope, struct pb_boot_file *file,
			       const char *start)
{
	if (!scope->shell && memmem(start, (size_t)(file->at - start), "\n#", 2))
		pb_boot_reject(file, "the command continues on a line that starts with '#', which "
				     "GRUB skips; join the lines");
}

void pb_script_read_word(const struct pb_scope *scope, struct pb_boot_file *file,
			 struct pb_word *word)
{
	struct lexer lexer = { scope, file, word, 0 };
	const char *start = file->at;

	while (!file->boot->error && *file->at && (lexer.quote || !ends_word(scope, *file->at)))
		read_character(&lexer);
	check_continuation(scope, file, start);
	if (lexer.quote)
		pb_boot_reject(file, "a %c is never closed, which %s rejects; close it",
			       lexer.quote, language(scope));
}

static void skip_blanks(struct pb_boot_file *file)
{
	while (is_one_of(*file->at, PB_BLANK) || !strncmp(file->at, "\\\n", 2))
		file->at += *file->at == '\\' ? 2 : 1;
	if (*file->at == '#')
		file->at += strcspn(file->at, "\n");
}

bool pb_script_next_command(struct pb_boot_file *file)
{
	for (skip_blanks(file); is_one_of(*file->at, "\n;"); skip_blanks(file))
		file->at++;
	pb_boot_mark(file);
	return *file->at && !file->boot->error;
}

bool pb_script_has_word(const struct pb_scope *scope, struct pb_boot_file *file)
{
	const char *start = file->at;

	skip_blanks(file);
	check_continuation(scope, file, start);
	return !ends_word(scope, *file->at) && !file->boot->error;
}

bool pb_script_keyword(struct pb_boot_file *file, const char *keywords)
{
	char word[16] = "";
	size_t length = 0;

	for (; length < sizeof(word) - 1 && !strchr(PB_BLANK "\n;", file->at[length]); length++)
		word[length] = file->at[length];
	if (!pb_is_listed(word, keywords))
		return false;
	file->at += length;
	skip_blanks(file);
	return true;
}
