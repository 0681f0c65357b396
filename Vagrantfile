# Ubuntu 22.04 with the lab, and with BMv2 and p4c from p4lang's published packages.
#
#   vagrant up
#   vagrant ssh    # also tunnels the dashboard's port, for as long as it is open
#   sudo python lab/run.py dashboard=true
#
# SEGLAB_BOX and SEGLAB_BOX_URL choose another Ubuntu 22.04 box for x86-64.

DASHBOARD_PORT = Integer(ENV.fetch("SEGLAB_DASHBOARD_PORT", 8050))
CPUS = 2
MEMORY_MB = 4096

Vagrant.configure("2") do |config|
  config.vm.box = ENV.fetch("SEGLAB_BOX", "bento/ubuntu-22.04")
  config.vm.box_url = ENV["SEGLAB_BOX_URL"]
  config.vm.hostname = "seglab"

  # The dashboard listens on the guest's loopback, which a forwarded port would not reach.
  config.ssh.extra_args = ["-L", "127.0.0.1:#{DASHBOARD_PORT}:127.0.0.1:#{DASHBOARD_PORT}"]

  %w[virtualbox libvirt].each do |name|
    config.vm.provider name do |machine|
      machine.cpus = CPUS
      machine.memory = MEMORY_MB
    end
  end

  # As the vagrant account, so that it owns what the launcher installs.
  config.vm.provision "shell", privileged: false, inline: <<~'SHELL'
    set -euo pipefail
    install() { sudo DEBIAN_FRONTEND=noninteractive apt-get install --yes -o DPkg::Lock::Timeout=300 "$@"; }
    sudo apt-get update
    install ca-certificates curl python-is-python3

    repository=https://download.opensuse.org/repositories/home:/p4lang/xUbuntu_22.04
    key=/usr/share/keyrings/p4lang.asc
    sudo curl -fsSL -o $key $repository/Release.key
    echo "deb [signed-by=$key] $repository/ /" | sudo tee /etc/apt/sources.list.d/p4lang.list
    sudo apt-get update
    install p4lang-bmv2 p4lang-p4c

    sudo python /vagrant/lab/install.py test
    sudo python /vagrant/lab/run.py doctor
    grep -qx 'cd /vagrant' ~/.bashrc || echo 'cd /vagrant' >> ~/.bashrc
  SHELL

  config.vm.post_up_message = "Next: vagrant ssh, then: sudo python lab/run.py dashboard=true"
end
