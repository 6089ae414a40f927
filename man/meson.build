scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

pages = run_command('sh', '-c', 'ls *.scd | sed s/.scd$//', check: true).stdout().split()

foreach page : pages
  section = page.split('.')[-1]
  folder = get_option('mandir') / 'man' + section
  custom_target(input: page + '.scd', output: page, command: scdoc, feed: true, capture: true,
                install: true, install_dir: folder, install_tag: 'man')

  # Every other name on the NAME line becomes a link to the page.
  foreach name : fs.read(page + '.scd').split('# NAME')[1].split(' - ')[0].split(',')
    alias = name.strip() + '.' + section
    if alias != page
      install_symlink(alias, pointing_to: page, install_dir: folder, install_tag: 'man')
    endif
  endforeach
endforeach
