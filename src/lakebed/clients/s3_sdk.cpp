#include "lakebed/clients/s3_sdk.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/AWSProfileConfigLoader.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <mutex>

#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr unsigned kMaxS3Connections = 64;
constexpr long kS3ConnectTimeoutMs = 2'000;
// How long a transfer may stand still.
constexpr long kS3StallTimeoutMs = 10'000;

// Gives the trusted certificates to every client, also those that the SDK makes itself to fetch credentials.
class TrustingHttpFactory : public Aws::Http::HttpClientFactory {
 public:
  std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& given) const override {
    Aws::Client::ClientConfiguration configuration = given;
    configuration.caFile = FirstVariable({"AWS_CA_BUNDLE"});
    if (configuration.caFile.empty()) {
      configuration.caFile = TrustedCertificates();
    }
    return std::make_shared<Aws::Http::CurlHttpClient>(configuration);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(const Aws::String& uri, Aws::Http::HttpMethod method,
                                                            const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, streams);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(const Aws::Http::URI& uri, Aws::Http::HttpMethod method,
                                                            const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { Aws::Http::CurlHttpClient::InitGlobalState(); }
};

class ProfileCredentials : public Aws::Auth::AWSCredentialsProviderChain {
 public:
  explicit ProfileCredentials(const std::string& profile) {
    AddProvider(std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>(profile.c_str()));
    AddProvider(std::make_shared<Aws::Auth::ProcessCredentialsProvider>(profile));
    AddProvider(std::make_shared<Aws::Auth::SSOCredentialsProvider>(profile));
  }
};

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> CredentialsFor(S3Dialect dialect, const StoreSettings& settings) {
  if (!settings.key_id.empty()) {
    return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(settings.key_id, settings.secret,
                                                                     settings.session_token);
  }
  if (dialect == S3Dialect::kOss) {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  if (!settings.profile.empty()) {
    return std::make_shared<ProfileCredentials>(settings.profile);
  }
  return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
}

}  // namespace

// The SDK is never shut down, since a database may be closed at any time up to the process's exit.
void StartAwsSdk() {
  static std::once_flag started;
  std::call_once(started, [] {
    Aws::SDKOptions options;
    options.httpOptions.httpClientFactory_create_fn = [] { return std::make_shared<TrustingHttpFactory>(); };
    // Otherwise `+` goes into URLs as it is, and some stores read it as a space.
    options.httpOptions.compliantRfc3986Encoding = true;
    // Only the SDK's other HTTP client needs these, which start threads and parse every certificate.
    options.ioOptions.clientBootstrap_create_fn = [] { return nullptr; };
    options.ioOptions.tlsConnectionOptions_create_fn = [] { return nullptr; };
    Aws::InitAPI(options);
  });
}

S3Connection ConnectToS3(S3Dialect dialect, const StoreSettings& settings) {
  const std::string profile = settings.profile.empty() ? Aws::Auth::GetConfigProfileName() : settings.profile;
  const auto choose = [&](const std::string& given, std::initializer_list<const char*> variables, const char* key) {
    const std::string value = given.empty() ? FirstVariable(variables) : given;
    return value.empty() ? Aws::Config::GetCachedConfigValue(profile, key) : value;
  };
  S3Connection connection;
  connection.endpoint = choose(settings.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  connection.region = choose(settings.region, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (connection.region.empty()) {
    connection.region = kDefaultS3Region;
  }

  // Asking the instance metadata for a region takes seconds away from EC2, and the store names it anyway.
  Aws::S3::S3ClientConfiguration configuration(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  configuration.region = connection.region;
  configuration.endpointOverride = connection.endpoint;
  configuration.useVirtualAddressing = !settings.path_style.value_or(!connection.endpoint.empty());
  configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  configuration.maxConnections = kMaxS3Connections;
  configuration.connectTimeoutMs = kS3ConnectTimeoutMs;
  configuration.requestTimeoutMs = kS3StallTimeoutMs;
  configuration.allowSystemProxy = true;
  configuration.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  configuration.disableExpectHeader = true;  // It costs a round trip.
  // Many stores other than Amazon's refuse the SDK's newer checksums.
  configuration.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  configuration.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;

  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials = CredentialsFor(dialect, settings);
  connection.anonymous = credentials->GetAWSCredentials().IsEmpty();
  if (connection.anonymous) {
    // The chain would search again, slowly, for every request.
    credentials = std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  connection.client = std::make_unique<Aws::S3::S3Client>(credentials, nullptr, configuration);
  return connection;
}

}  // namespace lakebed
