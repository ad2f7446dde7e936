#include "lakebed/clients/module.hpp"

extern "C" const void* lakebed_module() {
  using namespace lakebed;
  static constexpr Clients kClients = {.s3 = NewS3Storage,
                                       .oss = NewOssStorage,
                                       .gcs = NewGcsStorage,
                                       .hdfs = NewHdfsStorage,
                                       .http = NewHttpClient,
                                       .sqlite = OpenSqlite,
                                       .postgres = OpenPostgres};
  return &kClients;
}
