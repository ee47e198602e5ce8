# /etc/htcondor-exporter/config.yml. With nothing set, the exporter follows HTCondor's own configuration.
# Every setting of `htcondor-exporter --help` has a key here. After a change:
#   htcondor-exporter --config.check --config.file=/etc/htcondor-exporter/config.yml
#   systemctl reload htcondor-exporter    (restart, for a change under `web` or `state`)

# web:
#   listen_address: ":10618"
#   config_file: /etc/htcondor-exporter/web.yml

# htcondor:
#   token_dir: /etc/htcondor-exporter/tokens.d

# limit:
#   user: 0
