package harm

import "github.com/agentgate/agentgate/policy/action/internal/effect"

const cloudVerbs = "delete|destroy|terminate|purge|delete-batch|bulk-delete|delete-tag|delete-manifest"

// composeTools take Compose's subcommands as their own.
const composeTools = Compose + " sail"

var infrastructure = []Group{
	{Effect{Action: effect.InfraDestructive, Kind: "destroy"}, []Command{
		{Terraform, "destroy"},
		{Terraform, "apply +-destroy|--destroy"},
		{"terragrunt", "run-all|run|stack ... destroy"},
		{"terragrunt", "destroy-all"},
		{"pulumi", "destroy|down"},
		{"cdk aws-cdk cdktf", "destroy"},
		{"serverless sls sst", "remove"},
		{"sam amplify copilot chalice", "... delete"},
		{"azd", "down"},
		{"eb", "terminate"},
		{"kamal", "remove"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "apply_auto_approve"}, []Command{
		{Terraform, "apply +-auto-approve|--auto-approve !-destroy|--destroy|-refresh-only"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "drain"}, []Command{
		{Kubernetes, "drain"},
		{"oc", "adm drain"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "uninstall"}, []Command{
		{"helm", "uninstall|delete|del|un"},
		{"helmfile", "destroy|delete"},
		{"flux istioctl linkerd skaffold kapp kubecfg tk", "uninstall|delete"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "delete"}, []Command{
		{Terraform, "workspace delete"},
		{Terraform, "state rm"},
		{Terraform, "state push +-force"},
		{"pulumi", "stack rm"},
		{"pulumi", "state delete"},
		{Kubernetes, "delete"},
		{Kubernetes, "replace +--force"},
		{Kubernetes, "apply +--prune"},
		{"argocd velero kn", "* delete"},
		{"eksctl", "delete"},
		{"kops", "delete +--yes|-y"},
		{"kubeadm talosctl", "reset"},
		{"virsh", "undefine|vol-delete|vol-wipe|pool-delete"},
		{"qm pct", "destroy"},
		{"nomad", "... stop +-purge"},
		{forges, "release delete"},
		{"npm", "unpublish"},
		{Containers, "stack|service rm|remove"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "aws_delete"}, []Command{
		{"aws", "s3 rb|rm"},
		{"aws", "s3 sync * s3://* +--delete"},
		{
			"aws",
			"* delete-*|terminate-*|batch-delete-*|purge-*|deregister-*|schedule-key-deletion|close-account|" +
				"admin-delete-* !delete-message|delete-tags",
		},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "cloud_delete"}, []Command{
		{"gcloud", "... " + cloudVerbs},
		{"az doctl oci ibmcloud hcloud linode-cli scw vultr-cli civo openstack exo aliyun", "... " + cloudVerbs},
		{"gcloud az doctl", "storage|compute|kubernetes|k8s|databases|apps ... rm|remove"},
		{"gcloud", "logging logs delete"},
		{"az", "search ... delete"},
		{"az", "* config ... delete"},
		{"gcloud", "storage rsync +--delete-unmatched-destination-objects"},
		{"gsutil bq s3cmd s5cmd mc azcopy b2", "rm|rb|del|remove|delete-bucket"},
		{"gsutil", "rsync +-d|-dr|-rd !-n"},
		{"s3cmd s5cmd", "sync +--delete|--delete-removed"},
		{"mc", "mirror +--remove"},
		{"azcopy", "sync +--delete-destination"},
		{"hdfs hadoop", "dfs|fs +-rm|-rmr +-r|-rmr"},
		{"rclone", "purge|delete|deletefile|rmdirs !-n"},
		{"remove-azresourcegroup remove-azvm remove-azstorageaccount remove-s3bucket remove-ec2instance", ""},
		{"heroku", "destroy|*:destroy|apps:delete|repo:reset"},
		{"surge", "teardown"},
		{fly, "... destroy|delete"},
		{vercel, "remove|rm"},
		{vercel, "project|projects|domains remove|rm"},
		{netlify, "sites:delete"},
		{firebase, "hosting:disable|functions:delete|hosting:sites:delete|firestore:databases:delete"},
		{"wrangler supabase neonctl neon pscale turso render databricks confluent koyeb", "... delete|destroy"},
		{"supabase pscale", "storage|database|db|branch rm"},
		{"atlas", "clusters|cluster|projects delete|rm"},
		{"railway", "delete|down"},
		{"railway", "project|service|environment|volume " + deleteVerbs},
		{"modal", "volume|environment delete"},
		{"cf dokku", "delete|delete-*|*:destroy"},
		{"fastly", "service|backend|vcl ... delete"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "db_reset"}, []Command{
		{"heroku", "pg:reset"},
		{"neonctl neon", "branches|branch reset|restore"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "repo_delete"}, []Command{
		{forges + " tea huggingface-cli hf", "repo|repos delete"},
		{"hub", "delete"},
	}},

	{Effect{Action: effect.InfraDestructive, Kind: "prune_or_volume_delete", Local: true}, []Command{
		{Containers, "system|volume prune"},
		{Containers, "volume rm|remove"},
		{Containers, "compose down +-v|--volumes"},
		{Compose, "down +-v|--volumes"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "delete", Local: true}, []Command{
		{"kind minikube k3d", "... delete"},
	}},
	{Effect{Action: effect.InfraDestructive, Kind: "destroy", Local: true}, []Command{
		{"vagrant", "destroy"},
	}},
	{Effect{Action: effect.ContainerDataLoss, Kind: "volumes"}, []Command{
		{Containers, "volume rm|remove|prune"},
		{Containers, "system prune +--volumes"},
		{Containers, "compose down|rm +" + withVolumes},
		{composeTools, "down|rm +" + withVolumes},
		{Containers, "rm +" + withVolumes},
		{Containers, "container rm|remove +" + withVolumes},
		{"podman", "system|machine reset"},
		{"supabase", "stop +--no-backup"},
		{"colima", "delete"},
		{"limactl", "delete|remove|rm|factory-reset"},
		{"multipass", "delete +-p|--purge"},
		{"multipass", "purge"},
		{"rdctl", "factory-reset"},
		{"ddev", "delete|stop|remove|rm +--omit-snapshot|-o|-oy|-yo"},
		{"lando", "destroy"},
	}},
	{Effect{Action: effect.ContainerDataLoss, Kind: "all_containers"}, []Command{
		{"podman", "rm +-a|--all|-af|-fa"},
		{"podman", "container|pod rm +-a|--all|-af|-fa"},
	}},
}

const withVolumes = "-v|--volumes|--volume|-fv|-vf|-sv|-vs|-fsv|-sfv|-svf|-fvs|-vfs|-vsf|-vt*"
