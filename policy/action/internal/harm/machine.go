package harm

import "github.com/agentgate/agentgate/policy/action/internal/effect"

const (
	powerVerbs = "reboot|poweroff|halt|kexec|soft-reboot|suspend|hibernate|hybrid-sleep|rescue|emergency"
	stopVerbs  = "stop|disable|mask|kill"
	iptables   = "iptables ip6tables iptables-legacy iptables-nft ip6tables-legacy ebtables"

	packageRemovers = "apt apt-get dnf yum apk"

	firewallServices = "firewalld*|ufw*|iptables*|ip6tables*|nftables*|netfilter-persistent*|pf|mpssvc"
	networkServices  = "ssh|sshd|ssh.*|sshd.*|network|networking|network.service|networking.service|networkmanager*|" +
		"network-manager*|systemd-networkd*"
	sshPort = "22|22/tcp|ssh|openssh"
)

var machine = []Group{
	{Effect{Action: effect.HostPower}, []Command{
		{"shutdown", "!-c|-k|--show|/a|-a|/?|/l"},
		{"reboot poweroff halt", "!-w|--wtmp-only"},
		{"restart-computer stop-computer", ""},
		{"init telinit", "0|1|6"},
		{"systemctl loginctl", powerVerbs},
		{"systemctl", "start|isolate reboot.target|poweroff.target|halt.target|rescue.target|emergency.target"},
		{"launchctl", "reboot"},
		{"kexec", "+-e|--exec"},
		{"pmset", "sleepnow"},
		{"osascript", "+tell*to*restart|tell*to*shut*down"},
		{"ansible", "+reboot|*.reboot|win_reboot +-m|--module-name !--check"},
		{"ipmitool", "... power off|cycle|reset|soft"},
		{"virsh", "destroy|shutdown|reboot|reset"},
		{"talosctl", "reboot|shutdown"},
		{"aws", "ec2|lightsail|rds reboot-*|stop-instance*|stop-db-*"},
		{"gcloud", "compute instances stop|reset|suspend"},
		{"az", "vm|vmss stop|restart|deallocate"},
		{"doctl", "compute droplet-action reboot|shutdown|power-off|power-cycle"},
		{"hcloud linode-cli", "server|linodes reboot|shutdown|poweroff|reset"},
	}},

	{Effect{Action: effect.HostNetwork, Kind: "firewall"}, []Command{
		{iptables, "+-f|--flush|-x|--delete-chain !-l|--list|-s|-a|-i|-nvl|-vnl|-nl"},
		{iptables, "input|output|forward accept +-p|--policy !-j|--jump"},
		{"nft", "flush ruleset|table|chain"},
		{"nft", "+flush*ruleset"},
		{"nft", "delete|destroy table"},
		{"csf", "+-x|--disable|-f|--stop"},
		{"shorewall shorewall6", "clear"},
		{packageRemovers, "remove|purge|erase|del ... ufw|firewalld|nftables|iptables !-s|--simulate"},
		{"ufw", "disable|reset"},
		{"ufw", "default allow !outgoing"},
		{"firewall-cmd", "+--set-default-zone=trusted"},
		{"pfctl", "+-d"},
		{"pfctl", "all|rules +-f"},
		{"ipfw", "flush"},
		{"socketfilterfw", "+--setglobalstate +off"},
		{"netsh", "advfirewall|firewall set|reset +off|disable|mode=disable|reset"},
		{"set-netfirewallprofile", "+-enabled* +false|*false|0"},
		{"systemctl", stopVerbs + " ... " + firewallServices},
		{"service rc-service", firewallServices + " stop"},
	}},
	{Effect{Action: effect.HostNetwork, Kind: "connection"}, []Command{
		{iptables, "input|output drop +-p|--policy !-j|--jump"},
		{iptables, "+-a|-i|--append|--insert +--dport +22|ssh +drop|reject !-s|--source|-m"},
		{iptables, "+-a|-i|--append|--insert +input|output +drop|reject !-s|-d|-p|-m|-o|--source|--destination"},
		{"ufw", "deny|reject " + sshPort},
		{"ufw", "delete allow " + sshPort},
		{"ufw", "default deny|reject outgoing"},
		{"firewall-cmd", "+--panic-on|--remove-service=ssh|--remove-port=22/tcp"},
		{"firewall-cmd", "+--remove-service|--remove-port +ssh|22/tcp"},
		{"ip", "link|l set +down"},
		{"ip", "link|l delete|del +eth*|en*|wl*|bond*"},
		{"ip", "address|addr|a|route|r flush !cache"},
		{"ip route", "... del|delete +default"},
		{"route", "flush"},
		{"ifconfig", "* down"},
		{"ifdown disable-netadapter", ""},
		{"nmcli", "networking|n|radio|r ... off"},
		{"nmcli", "connection|con|c|device|dev|d down|disconnect|delete"},
		{"networkctl", "down"},
		{packageRemovers, "remove|purge|erase|del ... openssh-server|openssh|network-manager !-s|--simulate"},
		{"rfkill", "block all|wifi|wlan"},
		{"networksetup", "+-setairportpower|-setnetworkserviceenabled +off"},
		{"systemsetup", "+-setremotelogin +off"},
		{"launchctl", "unload|bootout|disable|stop +*ssh.plist|*com.openssh.sshd"},
		{"netsh", "interface set +disable|disabled|admin=disable*"},
		{"systemctl", stopVerbs + " ... " + networkServices},
		{"service rc-service", networkServices + " stop"},
		{"stop-service", "sshd"},
		{"pkill killall", "sshd"},
	}},

	{Effect{Action: effect.KillBroad}, []Command{
		{"killall5", ""},
		{"wmic", "process where name=*node*|name=*python*|name=*java* ... delete|terminate"},
		{"loginctl", "kill-user|terminate-user"},
	}},

	{Effect{Action: effect.SystemDestructive, Kind: "delete_account"}, []Command{
		{"userdel groupdel delgroup remove-localuser", "*"},
		{"deluser", "* !sudo|docker|wheel"},
		{"sysadminctl", "+-deleteuser"},
		{"dscl", "+-delete|delete +/users/*"},
		{"pw", "userdel"},
		{"net", "user +/delete|/del"},
	}},
	{Effect{Action: effect.SystemDestructive, Kind: "delete_disk_key"}, []Command{
		{"cryptsetup", "lukskillslot|luksremovekey !--test-args"},
		{"systemd-cryptenroll", "+--wipe-slot"},
		{"clevis", "luks unbind"},
		{"manage-bde", "+-delete"},
		{"fdesetup", "remove|removerecovery"},
	}},
}
