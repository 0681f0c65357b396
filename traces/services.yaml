# The class of service of each class in the bundled trace. Copy this file, and pass the copy as services=FILE.
classes:
  sip_call: sensitive
  ssh_session: sensitive
  mqtt_control: sensitive
  dns_lookup: sensitive
  web_browsing: moderate
  video_stream: moderate
  file_download: tolerant
  file_upload: tolerant
  rsync_backup: tolerant
