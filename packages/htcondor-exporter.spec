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
Requires: @any_python, glibc >= 2.28, libstdc++, zlib, tzdata
Requires(post): shadow-utils
Requires(pre,preun): findutils

%description
It has an environment of its own, and leaves the system's HTCondor bindings alone.

%install
mkdir -p %{buildroot}
cp -a @tree/. %{buildroot}

%files
/usr/bin/*
%dir /usr/lib/htcondor-exporter
%dir /usr/lib/htcondor-exporter/bin
%ghost /usr/lib/htcondor-exporter/bin/python
/usr/lib/htcondor-exporter/lib
/usr/lib/htcondor-exporter/packages
/usr/lib/htcondor-exporter/pyvenv.cfg
/usr/lib/systemd/system/*
%dir /etc/htcondor-exporter
%config(noreplace) /etc/htcondor-exporter/config.yml

%pre
@functions
remove_byte_code

# Only now are the old version's files gone.
%posttrans
@functions
link_python @pythons
set_up

# The interpreter in use may be removed once another is there.
%triggerpostun -- @python_packages
@functions
if [ "$1" != 0 ] && [ ! -x /usr/lib/htcondor-exporter/bin/python ]; then
    link_python @pythons
    set_up
fi

%preun
@functions
if [ "$1" = 0 ]; then
    turn_off
    remove_byte_code
fi
