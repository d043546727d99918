//! Reviews that go straight to the host.

use super::rig::*;
use crate::support::*;

const ADMISSION_LIMIT: usize = 7 << 20;
const CONVERSION_LIMIT: usize = 128 << 20;
const JSON: &str = "Content-Type: application/json";

fn conversion_review(objects: &[Value]) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "ConversionReview",
        "request": {"uid": "1", "desiredAPIVersion": BOATS_V2.api_version, "objects": objects},
    })
}

/// Every third one is in v2 already.
fn boat(number: usize) -> Value {
    let is_v2 = number.is_multiple_of(3);
    let (kind, field) = if is_v2 {
        (BOATS_V2, "length")
    } else {
        (BOATS, "size")
    };
    json!({
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": format!("boat-{number}"), "annotations": {"log": "x".repeat(4096)}},
        "spec": {field: number},
    })
}

#[tokio::test]
async fn only_a_caller_that_knows_the_registered_path_gets_a_hook_to_run() {
    let fixture = Fixture::shared().await;
    let host = fixture.serve(&[]);
    fixture.establish(&fixture.checker("1")).await;
    let bundle = fixture.bundle().await;
    let connect = async || Connection::open(&host, &bundle).await.unwrap();
    let review = admission_review(&fixture.namespace, told("deny"));

    let public = format!("/validate/{}/check", fixture.name);
    for prefix in ["", "/", "/0123456789abcdef0123456789abcdef"] {
        let guess = format!("{prefix}{public}");
        let body = review.to_string();
        let (status, reply) = connect().await.post(&guess, body.as_bytes()).await;
        assert_eq!(status, 403, "{guess}: {reply}");
    }
    let labels = [("webhook", public.as_str())];
    for counter in [
        "oarlock_webhook_denials_total",
        "oarlock_webhook_failures_total",
    ] {
        assert_eq!(metric(&host, counter, &labels).await, Some(0.0));
    }

    let path = fixture.hook_path().await;
    let response = connect().await.review(&path, &review).await;
    assert_eq!(response["status"]["message"], "refused by 1");
    let password = path.split('/').nth(1).unwrap();
    assert_eq!(password.len(), 32);
    assert!(!host.metrics_with(&[]).await.contains(password));
}

#[tokio::test]
async fn an_oversized_or_malformed_review_is_refused_and_a_large_one_is_answered() {
    let fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let host = fixture.serve(&[]);
    let limits = json!({"limits": {"cpuTime": "60s", "memory": "256Mi"}});
    fixture
        .establish(&fixture.checker("1").converts(BOATS).spec(limits))
        .await;
    let bundle = fixture.bundle().await;
    let connect = async || Connection::open(&host, &bundle).await.unwrap();
    let admit = fixture.hook_path().await;
    let convert = format!("/convert/{}/{BOATS_CRD}", fixture.name);

    for (path, limit) in [(&admit, ADMISSION_LIMIT), (&convert, CONVERSION_LIMIT)] {
        let post = format!("POST {path}");
        // The body never comes, so the host must not wait for it.
        let too_long = format!("Content-Length: {}", limit + 1);
        assert_eq!(
            connect().await.send(&post, &[JSON, &too_long], b"").await.0,
            413
        );
        let plain = ["Content-Type: text/plain", "Content-Length: 2"];
        assert_eq!(connect().await.send(&post, &plain, b"{}").await.0, 415);
        let get = format!("GET {path}");
        assert_eq!(connect().await.send(&get, &[JSON], b"").await.0, 405);

        let deep = "[".repeat(100_000);
        let malformed: [&[u8]; 6] = [
            b"",
            b"{}",
            br#"{"request": {"uid": "#,
            br#"{"request": 1}"#,
            b"\xff\xfe",
            deep.as_bytes(),
        ];
        for body in malformed {
            let (status, reply) = connect().await.post(path, body).await;
            assert_eq!(
                status,
                400,
                "{:.40}: {reply}",
                String::from_utf8_lossy(body)
            );
        }
    }
    let size = ADMISSION_LIMIT + 1;
    let unending = format!("{size:x}\r\n{}", " ".repeat(size));
    let chunked = [JSON, "Transfer-Encoding: chunked"];
    let post = format!("POST {admit}");
    assert_eq!(
        connect()
            .await
            .send(&post, &chunked, unending.as_bytes())
            .await
            .0,
        413
    );

    let large = merge(told("deny"), data("ballast", &"x".repeat(3 << 20)));
    let large = admission_review(&fixture.namespace, large);
    let response = connect().await.review(&admit, &large).await;
    assert_eq!(response["allowed"], false);
    assert_eq!(response["status"]["message"], "refused by 1");
    let unwelcome = admission_review(&fixture.namespace, told("deny"));
    for gone in [
        format!("/validate/{}/gone", fixture.name),
        "/validate/gone/check".into(),
    ] {
        assert_eq!(
            connect().await.review(&gone, &unwelcome).await["allowed"],
            true
        );
    }

    // Together they are more than an admission review may have.
    let boats = Vec::from_iter((0..2000).map(boat));
    let response = connect()
        .await
        .review(&convert, &conversion_review(&boats))
        .await;
    assert_eq!(
        response["result"]["status"], "Success",
        "{}",
        response["result"]
    );
    let converted = response["convertedObjects"].as_array().unwrap();
    assert_eq!(converted.len(), boats.len());
    for (number, boat) in converted.iter().enumerate() {
        assert_eq!(boat["apiVersion"], BOATS_V2.api_version);
        assert_eq!(boat["metadata"], boats[number]["metadata"]);
        assert_eq!(boat["spec"], json!({"length": number}));
    }
    let wreck = conversion_review(&[merge(boat(1), told("error"))]);
    let response = connect().await.review(&convert, &wreck).await;
    assert_eq!(response["result"]["status"], "Failure");
}
