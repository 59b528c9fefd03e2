# packaging/portable runs this, with `stage` naming the installed files. It must do what the files
# in debian/ do.
Name: pinfold
Version: %{pinfold_version}
Release: 1
Summary: Execution-host layer for batch systems
# rpmbuild insists on this line.
License: None chosen yet; the bundled libraries have their own
Recommends: logrotate

# RHEL 8's rpm must be able to unpack it, and the files are final.
%global _binary_payload w9.gzdio
%global _build_id_links none
%global __os_install_post %{nil}
# The bundled libraries are neither offered to other packages nor asked of them.
%global __provides_exclude_from ^/usr/lib64/pinfold/
%global __requires_exclude ^(%(ls %{stage}/usr/lib64/pinfold/bundled | tr + . | paste -sd '|')|/usr/bin/pkg-config)

%description
Pinfold gives each batch job its own cores, memory and devices, kills what it
leaves behind, and reports what it used. It plugs into Grid Engine and Slurm,
and into other launchers through a C interface or three commands.

Installing it changes no scheduler's settings. Removing it keeps the reports
in /var/spool/pinfold.

%install
cp -a %{stage}/usr %{buildroot}/
install -D -m 644 %{stage}/usr/share/pinfold/pinfold.toml %{buildroot}/etc/pinfold/pinfold.toml
install -D -m 644 %{stage}/usr/share/pinfold/pinfold.logrotate %{buildroot}/etc/logrotate.d/pinfold
touch %{buildroot}/usr/lib64/pinfold/spank_pinfold.so
touch %{buildroot}/usr/libexec/pinfold/pinfold-slurm-rpc

%post
/sbin/ldconfig
# An upgrade leaves the agent off where the admin has turned it off.
if [ "$1" = 1 ]; then systemctl --quiet enable pinfold-agent.service || :; fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  if systemctl --quiet is-enabled pinfold-agent.service ||
    systemctl --quiet is-active pinfold-agent.service; then
    systemctl restart pinfold-agent.service || :
  fi
  systemctl try-restart pinfold-publish.service || :
fi

%preun
[ "$1" = 0 ] || exit 0
# Once the program is gone, nothing could take back its boot unit and its scope. It refuses while
# there are jobs, which then run on.
if [ -e /run/pinfold/setup-cgroups.undo ] || [ -e /var/lib/pinfold-setup-cgroups.undo ]; then
  /usr/bin/pinfold-setup-cgroups --undo || :
fi
systemctl --quiet disable pinfold-agent.service pinfold-publish.service || :
if [ -d /run/systemd/system ]; then
  systemctl stop pinfold-agent.service pinfold-publish.service || :
fi

%postun
/sbin/ldconfig
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%files
%dir /etc/pinfold
%config(noreplace) /etc/pinfold/pinfold.toml
%config(noreplace) /etc/logrotate.d/pinfold
/usr/bin/*
/usr/include/pinfold
/usr/lib/systemd/system/*
/usr/lib64/libpinfold.so*
%dir /usr/lib64/pinfold
/usr/lib64/pinfold/bundled
/usr/lib64/pinfold/pam_pinfold.so
/usr/lib64/pkgconfig/*
%dir /usr/libexec/pinfold
/usr/libexec/pinfold/pinfold-devices
/usr/libexec/pinfold/pinfold-slurm
/usr/libexec/pinfold/pinfold-tools
/usr/share/bash-completion/completions/*
/usr/share/doc/pinfold
/usr/share/man/*/*
/usr/share/pinfold
# pinfold-build-slurm-plugin makes these on the node. An upgrade keeps them, and removal takes them.
%ghost %attr(755,root,root) /usr/lib64/pinfold/spank_pinfold.so
%ghost %attr(755,root,root) /usr/libexec/pinfold/pinfold-slurm-rpc
