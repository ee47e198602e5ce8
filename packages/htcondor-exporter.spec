# The tree is ready: rpmbuild must not strip, compile or rewrite any of it.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

Name: htcondor-exporter
Version: @version
Release: @release
Summary: @summary
License: Unspecified
# Or it would offer its private copies of HTCondor's libraries to other packages.
AutoReqProv: no
Requires: python3.11, glibc >= 2.28, libstdc++, zlib, tzdata
Requires(post): python3.11, shadow-utils
Requires(pre,preun): findutils

%description
It has an environment of its own, and leaves the system's HTCondor bindings alone.

%install
mkdir -p %{buildroot}
cp -a @tree/. %{buildroot}

%files
/usr/bin/*
/usr/lib/htcondor-exporter
/usr/lib/systemd/system/*
%dir /etc/htcondor-exporter
%config(noreplace) /etc/htcondor-exporter/config.yml

%pre
@functions
remove_byte_code

# Only now are the old version's files gone.
%posttrans
@functions
set_up

%preun
@functions
if [ "$1" = 0 ]; then
    turn_off
    remove_byte_code
fi
