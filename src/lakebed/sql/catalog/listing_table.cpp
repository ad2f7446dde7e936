#include "lakebed/sql/catalog/listing_table.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/function/table_function.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"
#include "duckdb/storage/table_storage_info.hpp"

namespace lakebed::sql {
namespace {

struct ListingBindData : duckdb::TableFunctionData {
  std::shared_ptr<const Listing> listing;

  bool SupportStatementCache() const override { return false; }
};

struct ListingCursor : duckdb::GlobalTableFunctionState {
  size_t next = 0;
};

void ScanListing(duckdb::ClientContext& /*context*/, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  const auto& rows = input.bind_data->Cast<ListingBindData>().listing->rows;
  size_t& next = input.global_state->Cast<ListingCursor>().next;
  const size_t count = std::min<size_t>(rows.size() - next, STANDARD_VECTOR_SIZE);
  for (const size_t end = next + count; next < end; ++next) {
    for (size_t column = 0; column < output.ColumnCount(); ++column) output.data[column].Append(rows[next][column]);
  }
  output.CheckCardinality(count);
}

class ListingTable : public duckdb::TableCatalogEntry {
 public:
  ListingTable(duckdb::SchemaCatalogEntry& parent, duckdb::CreateTableInfo& info, Listing listing)
      : duckdb::TableCatalogEntry(parent.ParentCatalog(), parent, info),
        listing_(std::make_shared<Listing>(std::move(listing))) {
    for (size_t column = 0; column < listing_->names.size(); ++column) {
      columns_.AddColumn({duckdb::Identifier(listing_->names[column]), listing_->types[column]});
    }
  }

  const duckdb::ColumnList& GetColumns() const override { return columns_; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& /*context*/) override { return {}; }
  duckdb::virtual_column_map_t GetVirtualColumns() const override { return {}; }

  using duckdb::TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& /*context*/,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override {
    auto data = duckdb::make_uniq<ListingBindData>();
    data->listing = listing_;
    bind_data = std::move(data);
    duckdb::TableFunction function("lakebed_listing", {}, ScanListing);
    function.init_global = [](duckdb::ClientContext&,
                              duckdb::TableFunctionInitInput&) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
      return duckdb::make_uniq<ListingCursor>();
    };
    // DuckDB merges scans that serialize alike, and without this any two listings would.
    function.serialize = [](duckdb::Serializer&, const duckdb::optional_ptr<duckdb::FunctionData>,
                            const duckdb::BoundTableFunction&) {
      throw duckdb::NotImplementedException("A metadata table cannot be serialized");
    };
    function.deserialize = [](duckdb::Deserializer&,
                              duckdb::BoundTableFunction&) -> duckdb::unique_ptr<duckdb::FunctionData> {
      throw duckdb::NotImplementedException("A metadata table cannot be serialized");
    };
    return function;
  }

 private:
  std::shared_ptr<const Listing> listing_;
  duckdb::ColumnList columns_;
};

}  // namespace

duckdb::unique_ptr<duckdb::CatalogEntry> NewListingTable(duckdb::SchemaCatalogEntry& schema, const std::string& name,
                                                         Listing listing) {
  duckdb::CreateTableInfo info(schema, duckdb::Identifier(name));
  return duckdb::make_uniq<ListingTable>(schema, info, std::move(listing));
}

}  // namespace lakebed::sql
