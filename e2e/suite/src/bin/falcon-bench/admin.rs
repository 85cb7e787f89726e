//! A signed-in client of a gateway's gRPC API.

use falcon_e2e::sandbox::{self, block_on, var};
use falcon_proto::admin::v1::admin_service_client::AdminServiceClient;
use tonic::transport::Channel;

const BEFORE_TOKEN: &str = "/#token=";

pub struct Admin {
    client: AdminServiceClient<Channel>,
    server: String,
    token: String,
}

impl Admin {
    /// To the sandbox's own instance.
    pub fn connect() -> Admin {
        Admin::to(&var("FALCON_ADMIN_URL"), sandbox::run("falconctl", &["token"]).trim())
    }

    /// Takes what `falconctl ui` prints.
    pub fn by_link(link: &str) -> Admin {
        let (server, token) = link.trim().split_once(BEFORE_TOKEN).expect("a sign-in link");
        Admin::to(server, token)
    }

    /// The same caller on a connection of its own.
    pub fn reconnect(&self) -> Admin {
        Admin::to(&self.server, &self.token)
    }

    fn to(server: &str, token: &str) -> Admin {
        let client = block_on(AdminServiceClient::connect(server.to_owned())).expect("connecting to the gateway");
        Admin { client: client.max_decoding_message_size(usize::MAX), server: server.into(), token: token.into() }
    }

    pub fn link(&self) -> String {
        format!("{}{BEFORE_TOKEN}{}", self.server, self.token)
    }

    pub fn client(&self) -> AdminServiceClient<Channel> {
        self.client.clone()
    }

    pub fn request<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        request
            .metadata_mut()
            .insert("authorization", format!("Bearer {}", self.token).parse().expect("an ASCII token"));
        request
    }
}
