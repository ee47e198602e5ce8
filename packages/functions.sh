set_up() {
    add_user htcondor-exporter /var/lib/htcondor-exporter
    add_user htcondor-fds /run/htcondor-exporter-fds
    # systemd would make it at the first start, but `check` looks for it before that.
    install -d -m 0700 -o htcondor-exporter -g htcondor-exporter /var/lib/htcondor-exporter
    # The daemon's user may not write byte code there.
    /usr/lib/htcondor-exporter/bin/python -I -W ignore -m compileall -qq /usr/lib/htcondor-exporter/packages || true
    tell_systemd daemon-reload
    tell_systemd try-restart htcondor-exporter-fds.service htcondor-exporter.service
}

add_user() {
    getent passwd "$1" >/dev/null ||
        useradd --system --user-group --home-dir "$2" --no-create-home --shell /usr/sbin/nologin "$1"
}

# To the first of the named interpreters that is installed. Enterprise Linux has several side by side.
link_python() {
    for python; do
        if [ -x "/usr/bin/$python" ]; then
            ln -sfn "/usr/bin/$python" /usr/lib/htcondor-exporter/bin/python
            return
        fi
    done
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
