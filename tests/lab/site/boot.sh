#!/bin/bash
# Powers one host: boot.sh FOLDER LAYERS CGROUP HOSTNAME. Run it in the host's network namespace.
set -eu
folder=$1 layers=$2 cgroup=$3 hostname=$4 root=$1/root

if [ $$ != 1 ]; then
    # A reboot ends a namespace's pid 1 with SIGHUP, and someone must start it again.
    status=129
    while [ $status = 129 ]; do
        mkdir -p "$cgroup"
        status=0
        (echo $BASHPID >"$cgroup/cgroup.procs" && exec unshare --fork --pid --mount --uts --ipc --cgroup bash "$0" "$@") ||
            status=$?
        find "$cgroup" -depth -type d -delete
    done
    exit
fi

mount -t overlay overlay -o "lowerdir=$layers,upperdir=$folder/disk,workdir=$folder/work" "$root"
# A private /dev, and a read-only /sys and /proc/sys, keep systemd's hands off the real machine.
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
mount -t tmpfs -o mode=755 tmpfs "$root/run"
cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
mkdir "$root"/dev/{shm,pts} "$root/run/lock"
mount -t tmpfs tmpfs "$root/dev/shm"
# A unit with PrivateDevices does not start without /dev/pts.
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
echo "$hostname" >/proc/sys/kernel/hostname

# The units' sandboxes and the starter's mounts need a real root, which chroot does not give.
cd "$root"
pivot_root . mnt
hash -r
umount -l /mnt
if [ -e /etc/first-boot ]; then
    sh -e /etc/first-boot
    rm /etc/first-boot
fi
exec setpriv --bounding-set=-sys_time,-sys_module,-sys_rawio env -i container=lab /usr/lib/systemd/systemd
