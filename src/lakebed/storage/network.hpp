#pragma once

#include <initializer_list>
#include <string>

// What every client of a server shares.
namespace lakebed {

// The value of the first of these environment variables that is set and not empty.
std::string FirstVariable(std::initializer_list<const char*> names);

// The file of certificate authorities to trust: the one that SSL_CERT_FILE or CURL_CA_BUNDLE names, or the system's.
// A bundled libcurl would look in the folder where it was built.
std::string TrustedCertificates();

// The URL without its user, password, query and fragment, fit to be shown.
std::string WithoutSecrets(const std::string& url);

}  // namespace lakebed
