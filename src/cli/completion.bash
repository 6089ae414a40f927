# shellcheck shell=bash
# Completion for physbuf(1). It does not need the bash-completion package. The verbs, their options
# and the kinds of their operands all come from --help.

# Offers each argument that starts with $word, quoted for the command line. "compgen -W" would
# expand a name such as $(reboot).
_physbuf_offer() {
	local choice

	for choice; do
		[[ $choice = "$word"* ]] || continue
		printf -v choice %q "$choice"
		COMPREPLY+=("$choice")
	done
}

# Offers the files that complete $word after the prefix $1. Readline quotes them.
_physbuf_files() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -P "${1-}" -- "${word#"${1-}"}")
	compopt -o filenames 2>/dev/null
}

# Offers the names in the tables of "physbuf ls" whose heading matches $1. The name of another
# user's ring starts with that user's, which may have a space in it.
_physbuf_names() {
	local heading='^(BUFFER|RING) +OWNER +SIZE +STATE ' row='^(([^/]*/)?[^ /]+) ' table='' line

	while IFS= read -r line; do
		if [[ $line =~ $heading ]]; then
			table=${BASH_REMATCH[1]}
		elif [[ $table =~ $1 && $line =~ $row ]]; then
			_physbuf_offer "${BASH_REMATCH[1]}"
		fi
	done < <("$command" ls 2>/dev/null)
}

# Offers the sources of host memory and those in the arguments, or the paths that follow one.
_physbuf_spec() {
	case $word in
	file:* | dax:*) _physbuf_files "${word%%:*}:" ;;
	*) _physbuf_offer huge: anon: reserved dax: file: "$@" ;;
	esac
}

# Offers what a placeholder of the help stands for. $2 is set for the value of an option.
_physbuf_placeholder() {
	local -a choices

	case $1 in
	VERB) choices=("${verbs[@]}") ;;
	SPEC) if [[ ${2-} ]]; then _physbuf_spec; else _physbuf_spec dmaheap: gpu:; fi ;;
	FROM | TO)
		_physbuf_spec dmaheap: gpu:
		_physbuf_files
		;;
	FILE | BASE | SOURCE) _physbuf_files ;;
	NAME) _physbuf_names 'BUFFER|RING' ;;
	RING) _physbuf_names RING ;;
	*'|'*)
		_physbuf_placeholder "${1%%|*}"
		_physbuf_placeholder "${1#*|}"
		;;
	PATTERN) choices=(counter{8,16,32,64}{,_be}) ;;
	TYPE) choices=(f{16,32} {i,u}{8,16,32}) ;;
	RATE) choices=(real) ;;
	GROUP) mapfile -t choices < <(compgen -g) ;;
	PID) mapfile -t choices < <(compgen -G '/proc/[0-9]*') ;;
	PCI) mapfile -t choices < <(compgen -G '/sys/bus/pci/devices/*') ;;
	OPTION | SIZE) [[ ${2-} ]] || choices=("${!options[@]}") ;;
	esac
	_physbuf_offer "${choices[@]##*/}"
}

# Reads the help of the verb $1, or of the command, into operands, options and verbs. An option
# maps to the placeholder of its value.
_physbuf_read_help() {
	local usage='^Usage: .*\[OPTION\]\.\.\.(.*)' option='^  (-., )?(--[a-z-]+)( ([A-Z=]+))?' line
	local section=''

	operands=() options=()
	while IFS= read -r line; do
		if [[ $line =~ $usage ]]; then
			IFS=' ' read -ra operands <<<"${BASH_REMATCH[1]:-OPTION}"
		elif [[ $line != ' '* ]]; then
			section=$line
		elif [[ $section = Options: && $line =~ $option ]]; then
			options[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}
		elif [[ $section = Verbs: && $line =~ ^\ \ ([a-z]+) ]]; then
			verbs+=("${BASH_REMATCH[1]}")
		fi
	done < <("$command" --help "$@" 2>/dev/null)
	(($#)) || operands=(VERB)
}

_physbuf() {
	local command verb='' value='' word kept
	local -a words verbs operands
	local -A options

	# COMP_WORDS splits a spec at its ':'. Without -r, an escaped space stays in its word.
	# shellcheck disable=SC2162
	IFS=$' \t\n' read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	command=${words[0]/#\~\//$HOME/}
	_physbuf_read_help
	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [[ $value ]]; then
			value=
		elif [[ $word = -?* ]]; then
			value=${options[$word]-}
		elif [[ $verb ]]; then
			[[ ${operands[0]-} = *... ]] || operands=("${operands[@]:1}")
		elif [[ $word != help ]]; then
			verb=$word
			_physbuf_read_help "$verb"
		fi
	done

	COMPREPLY=()
	word=${words[-1]%.}
	if [[ ! $value && $word = --*=* ]]; then
		value=${options[${word%%=*}]:-NONE} word=${word#*=}
	fi
	if [[ $value ]]; then
		_physbuf_placeholder "$value" option
	elif [[ $word = -* ]]; then
		_physbuf_offer "${!options[@]}"
	else
		kept=${operands[0]-}
		_physbuf_placeholder "${kept//[^A-Z|]/}"
	fi
	if [[ ${#COMPREPLY[@]} = 1 && ${COMPREPLY[0]} = *: ]]; then
		compopt +o filenames -o nospace 2>/dev/null
	fi

	# Readline replaces only what follows the last ':'.
	if [[ $word = *:* && $COMP_WORDBREAKS = *:* ]]; then
		kept=${word%:*}:
		COMPREPLY=("${COMPREPLY[@]#"$kept"}")
	fi
	return 0
}

complete -F _physbuf physbuf
