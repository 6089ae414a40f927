scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif
render = find_program('render')

pages = [
  'physbuf.1',
  'physbuf_close.3',
  'physbuf_convert.3',
  'physbuf_copy.3',
  'physbuf_data.3',
  'physbuf_device_open.3',
  'physbuf_error.3',
  'physbuf_event_record.3',
  'physbuf_explain.3',
  'physbuf_feed_open.3',
  'physbuf_file_open.3',
  'physbuf_gpu_pointer.3',
  'physbuf_header_parse.3',
  'physbuf_heap_create.3',
  'physbuf_list.3',
  'physbuf_locate.3',
  'physbuf_mailbox_create.3',
  'physbuf_open.3',
  'physbuf_physical_extent.3',
  'physbuf_prepare.3',
  'physbuf_reader_gpu_descriptor.3',
  'physbuf_reader_open.3',
  'physbuf_reader_seek.3',
  'physbuf_ring_attach.3',
  'physbuf_ring_create.3',
  'physbuf_ring_publish.3',
  'physbuf_ring_publish_frame.3',
  'physbuf_ring_status.3',
  'physbuf_ring_track.3',
  'physbuf_set_thread_limit.3',
  'physbuf_sync_for_cpu.3',
  'physbuf-recording.5',
  'physbuf.7',
  'physbuf-boot.7',
  'physbuf-capture.7',
  'physbuf-network.7',
  'physbuf-cuda.7',
  'physbuf-cxx.7',
  'physbuf-deploy.7',
  'physbuf-doctor.7',
  'physbuf-files.7',
  'physbuf-findings.7',
  'physbuf-hugepages.7',
  'physbuf-install.7',
  'physbuf-json.7',
  'physbuf-performance.7',
  'physbuf-python.7',
  'physbuf-reserved.7',
  'physbuf-resident.7',
  'physbuf-ring.7',
  'physbuf-samples.7',
  'physbuf-spec.7',
  'physbuf-threads.7',
  'physbuf-tutorial.7',
]

foreach page : pages
  section = page.split('.')[-1]
  directory = get_option('mandir') / 'man' + section
  custom_target(input: page + '.scd', output: page, command: [render, '@INPUT@'], capture: true,
                env: {'SCDOC': scdoc.full_path()},
                install: true, install_dir: directory, install_tag: 'man')

  # Every other name on the NAME line becomes a link to the page.
  foreach name : fs.read(page + '.scd').split('# NAME')[1].split(' - ')[0].split(',')
    alias = name.strip() + '.' + section
    if alias != page
      install_symlink(alias, pointing_to: page, install_dir: directory, install_tag: 'man')
    endif
  endforeach
endforeach
