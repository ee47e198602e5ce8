set_up() {
    getent passwd htcondor-exporter >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/htcondor-exporter --no-create-home \
            --shell /usr/sbin/nologin htcondor-exporter
    # The daemon's user may not write byte code there.
    /usr/lib/htcondor-exporter/bin/python -I -W ignore -m compileall -qq /usr/lib/htcondor-exporter/packages || true
    tell_systemd daemon-reload
    tell_systemd try-restart htcondor-exporter-fds.service htcondor-exporter.service
}

remove_byte_code() {
    [ ! -d /usr/lib/htcondor-exporter ] ||
        find /usr/lib/htcondor-exporter -name __pycache__ -prune -exec rm -rf {} +
}

turn_off() {
    tell_systemd disable --now htcondor-exporter-fds.service htcondor-exporter.service
}

tell_systemd() {
    [ ! -d /run/systemd/system ] || systemctl "$@" || true
}
