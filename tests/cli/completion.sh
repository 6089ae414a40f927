#!/bin/bash
# completion.sh PHYSBUF: the completion for bash, against --help and against running rings.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=src/cli/completion.bash
. "$top/src/cli/completion.bash"

touch input 'two words'

completions() (
	set +eE
	trap - ERR
	COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=' :=' _physbuf
	printf '%s\n' "${COMPREPLY[@]}" | sort
)

# offers LINE [WORD...]
offers() {
	diff <(printf '%s\n' "${@:2}" | sort) <(completions "$1")
}

# typed KEYS: types them into an interactive bash, whose physbuf prints its arguments in <>.
typed() {
	cat >bashrc <<-RC
		. ${top@Q}/src/cli/completion.bash
		physbuf() {
			case \$1 in
			ls) cat listing ;;
			--help) command physbuf "\$@" ;;
			*) printf '<%s>' "\$@" ;;
			esac
		}
	RC
	printf '%s\nexit\n' "$1" |
		HISTFILE='' INPUTRC=/dev/null TERM=dumb script -qec 'bash --rcfile bashrc -i' /dev/null
}

every_verb_and_option_in_the_help() {
	local verb option

	diff <(verbs_in_help | sort) <(completions 'physbuf ')
	diff <(options_of) <(completions 'physbuf -')
	for verb in $(verbs_in_help); do
		diff <(options_of "$verb") <(completions "physbuf $verb --")
		# An option's value is not an option, and the word after a flag may be.
		for option in $(options_of "$verb"); do
			if physbuf "$verb" --help | grep -qE -- "^  $option [A-Z]"; then
				offers "physbuf $verb $option --js"
			else
				offers "physbuf $verb $option --js" --json
			fi
		done
	done
}

operands_and_values() {
	offers 'physbuf do' doctor
	offers 'physbuf help rep' replay
	offers 'physbuf --json info res' reserved
	offers 'physbuf info file:inp' input
	offers 'physbuf info 1G '
	offers 'physbuf copy reserved inp' input
	offers 'physbuf reserve --check inp' input
	offers 'physbuf bench --size '
	offers 'physbuf replay inp' input
	offers 'physbuf replay --rate r' real
	offers 'physbuf replay --rate=r' real
	offers 'physbuf replay --memory=file:inp' input
	offers 'physbuf verify --pattern counter6' counter64 counter64_be
	offers 'physbuf verify inp' input
	offers 'physbuf peek rese' reserved
	offers 'physbuf reserve --group roo' root
	completions "physbuf why --pid $$" | grep -x $$
}

names_of_rings_and_buffers() {
	local ring=complete-$$

	start_ring "$ring"
	offers "physbuf top $ring" "$ring"
	offers "physbuf peek $ring" "$ring"
	offers "physbuf verify $ring" "$ring"
	offers "physbuf record --size 1M $ring" "$ring"
	offers "physbuf replay two\\ words $ring" "$ring"
	offers "physbuf rm other $ring" "$ring" "$ring.replay.$writer"
	offers "physbuf record adc $ring"
	offers 'physbuf record inp'
	offers 'physbuf record adc inp' input
	end_input
}

# The library limits a ring's own name to harmless characters, but not that of its owner.
names_stay_text() {
	# shellcheck disable=SC2016
	local name names=('a$(touch hit)/adc' 'b`touch hit`/adc' 'c\lab user/adc' 'd*;>hit/adc')

	for name in "${names[@]}"; do
		printf 'RING  OWNER  SIZE  STATE  READERS WRITER\n%s  x  1 MiB  running\n' "$name" >listing
		typed "physbuf top ${name:0:1}"$'\t' | grep -F "<top><$name>"
	done
	[ ! -e hit ]
	typed $'physbuf info fi\ttw\t' | grep -F '<info><file:two words>'
	typed $'physbuf copy tw\treser\t' | grep -F '<copy><two words><reserved>'
}

for case in every_verb_and_option_in_the_help operands_and_values names_of_rings_and_buffers \
	names_stay_text; do
	check "completion: $case" "$case"
done
summary
