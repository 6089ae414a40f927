# shellcheck shell=bash
# Completion for physbuf(1). It does not need the bash-completion package.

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
	done < <("${words[0]/#\~\//$HOME/}" ls 2>/dev/null)
}

# Offers the sources of host memory and those in the arguments, or the paths that follow one.
_physbuf_spec() {
	case $word in
	file:* | dax:*) _physbuf_files "${word%%:*}:" ;;
	*) _physbuf_offer huge: anon: reserved dax: file: "$@" ;;
	esac
}

_physbuf_value() {
	local -a choices

	case $1 in
	--check) _physbuf_files ;;
	--memory) _physbuf_spec ;;
	--rate) choices=(real) ;;
	--group) mapfile -t choices < <(compgen -g) ;;
	--pid) mapfile -t choices < <(compgen -G '/proc/[0-9]*') ;;
	--device) mapfile -t choices < <(compgen -G '/sys/bus/pci/devices/*') ;;
	esac
	_physbuf_offer "${choices[@]##*/}"
}

_physbuf_option() {
	case $1 in
	'') _physbuf_offer --version ;;
	info) _physbuf_offer --device --all ;;
	why) _physbuf_offer --pid ;;
	doctor) _physbuf_offer --no-gpu ;;
	reserve) _physbuf_offer --dax --huge --group --setup --check --dma-bits ;;
	copy) _physbuf_offer --size --short ;;
	bench) _physbuf_offer --write --force --size --stream --no-gpu ;;
	rm) _physbuf_offer --force ;;
	record) _physbuf_offer --wait --oldest --size --rotate --lossy --force ;;
	replay) _physbuf_offer --readers --rate --loop --memory --group --header ;;
	esac
	_physbuf_offer --json --help
}

# _physbuf_operand VERB NUMBER, which counts from 0.
_physbuf_operand() {
	case $1/$2 in
	/*) _physbuf_offer info why doctor reserve copy bench ls rm top record replay ;;
	info/0 | why/0 | bench/0) _physbuf_spec dmaheap: gpu: ;;
	copy/[01])
		_physbuf_spec dmaheap: gpu:
		_physbuf_files
		;;
	rm/*) _physbuf_names 'BUFFER|RING' ;;
	top/0 | record/0 | replay/1) _physbuf_names RING ;;
	record/1 | replay/0) _physbuf_files ;;
	doctor/* | reserve/* | ls/*) _physbuf_option "$1" ;;
	esac
}

_physbuf() {
	local takes_value='^--(check|device|dma-bits|group|header|memory|pid|rate|readers|rotate|size)$'
	local verb='' option='' operands=0 word kept
	local -a words

	# COMP_WORDS splits a spec at its ':'. Without -r, an escaped space stays in its word.
	# shellcheck disable=SC2162
	IFS=$' \t\n' read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [[ $option ]]; then
			option=
		elif [[ $word =~ $takes_value ]]; then
			option=$word
		elif [[ $word = -?* ]]; then
			continue
		elif [[ $verb ]]; then
			operands=$((operands + 1))
		elif [[ $word != help ]]; then
			verb=$word
		fi
	done

	COMPREPLY=()
	word=${words[-1]%.}
	if [[ ! $option && $word = --*=* ]]; then
		option=${word%%=*} word=${word#*=}
	fi
	if [[ $option ]]; then
		_physbuf_value "$option"
	elif [[ $word = -* ]]; then
		_physbuf_option "$verb"
	else
		_physbuf_operand "$verb" "$operands"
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
