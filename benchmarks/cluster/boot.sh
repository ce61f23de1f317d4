#!/bin/sh
# The first process of a host, in new namespaces: boot.sh NAME ROOT SHM_SIZE FOLDER...
# The host sees ROOT, which is its own disk, and the FOLDERs read-only. It lives until its standard input closes.
set -eu
name=$1 root=$2 shm_size=$3
shift 3

for folder; do
    mkdir -p "$root$folder"
    mount --bind -o ro "$folder" "$root$folder"
done
mkdir -p "$root/proc" "$root/sys" "$root/dev/shm"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs -o "size=$shm_size" tmpfs "$root/dev/shm"
for device in null zero random urandom; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
echo "$name" >/proc/sys/kernel/hostname
ip link set lo up

# With that signal ignored, the kernel reaps the orphans.
exec chroot "$root" env --ignore-signal=CHLD cat
