//! Clusters that are declared like each of upstream's manifests.

use calico_dsl::Error;
use calico_dsl::prelude::*;

/// The release whose manifests these follow.
pub const RELEASE: &str = "v3.32.1";

/// What stands for the address that `calico-etcd.yaml` leaves to its user.
pub const ETCD: &str = "https://etcd.example.com:2379";

/// The DaemonSet brings all that these hosts need.
#[derive(NodeRole)]
struct Node {
    runtime: Containerd,
}

/// Declares a function that plans the parts beside those that all of the manifests have.
macro_rules! clusters {
    ($($name:ident { $($field:ident: $type:ty = $value:expr),* $(,)? })*) => {$(
        pub fn $name() -> Result<Plan, Error> {
            #[derive(Cluster)]
            #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
            struct Like {
                $($field: $type,)*
                daemon_set: SelfHosted,
                controller: PolicyController,
                nodes: Nodes<Node>,
            }
            let hosts = [Host::new(name!("n1"), ip!("10.0.0.1")), Host::new(name!("n2"), ip!("10.0.0.2"))];
            Like::builder()$(.$field($value))*.nodes(Node::builder().build().on(hosts)).build().plan()
        }
    )*};
}

clusters! {
    plain {
        datastore: KubernetesDatastore = KubernetesDatastore::default(),
        backend: Bird = Bird::default(),
        pool: IpPool<Ipip> = IpPool::new(cidr!("192.168.0.0/16")),
    }
    etcd {
        datastore: Etcd = Etcd::on([endpoint!("etcd.example.com:2379")])
            .with_tls(EtcdTls::new(path!("/pki/ca.pem")).with_client(path!("/pki/cert.pem"), path!("/pki/key.pem"))),
        backend: Bird = Bird::default(),
        pool: IpPool<Ipip> = IpPool::new(cidr!("192.168.0.0/16")),
    }
    vxlan {
        datastore: KubernetesDatastore = KubernetesDatastore::default(),
        backend: VxlanBackend = VxlanBackend::default(),
        pool: IpPool<Vxlan> = IpPool::<Vxlan>::new(cidr!("192.168.0.0/16")).cross_subnet(),
    }
    typha {
        datastore: KubernetesDatastore = KubernetesDatastore::default(),
        backend: Bird = Bird::default(),
        pool: IpPool<Ipip> = IpPool::new(cidr!("192.168.0.0/16")),
        typha: Typha = Typha::default(),
    }
}
