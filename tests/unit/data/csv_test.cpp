#include "tests/unit/data/files.h"

namespace lifc::testing {
namespace {

class Csv : public DataFiles {
 protected:
  Floats read(std::string_view text, std::size_t width) {
    return read_all({save(text), {width}, 1});
  }
  std::string fault(std::string_view text, std::size_t width) {
    return refusal({save(text), {width}, 1});
  }
};

TEST_F(Csv, ReadsTheSameTableHoweverItWasSaved) {
  for (const char* text : {
           "0.5,-2,3\n4,5.25,6",
           "0.5, -2, 3\r\n\r\n4, 5.25, 6\r\n,,\r\n",
           "0.5,-2,3,\r4,5.25,6,\r",
           "\ufeff0.5,-2,3\n4,5.25,6\n",
           "0,5;-2;3\n4;5,25;6\n",
           "sep=;\nRun 12, May 2024\na;b;c\n0.5;-2;3\n4;5.25;6\n",
           "a, in V\tb\tc\n0,5\t-2\t3\n4\t5,25\t6\n",
           "0.5|-2|3\n4|5.25|6\n",
           "# a b c\n5.0e-01 -2.0e+00 +3.0e+00\n# half way\n  4.0e+00\t5.25  6\n",
           "\"a\n\"\"1\"\"\",\"b,c\",d\n\"0,5\",\"-2\",\"3\"\n\"4\",\"5,25\",\"6\"\n",
           "5\" sensor\nSamples:,2\n\nx,y,z\nV,V,V\n0.5,\u22122,3\n4,5.25,6\n",
           ",a,b,c\n0,0.5,-2,3\n1,4,5.25,6\n",
           ",0,1,2\n7,0.5,-2,3\n3,4,5.25,6\n",
           "0,1,2\n0.5,-2.0,3.0\n4.0,5.25,6.0\n",
           "0,1,2,label\n0.5,-2,3,1\n4,5.25,6,0\n",
           "# y,a,b,c\n1,0.5,-2,3\n0,4,5.25,6\n",
           "label,a,b,c,notes\n1,0.5,-2,3,\n0,4,5.25,6,\n",
           "cat.png,0.5,-2,3\ndog.png,4,5.25,6\n",
           ",0.5,,-2,3\n,4,,5.25,6\n",
       }) {
    Floats values;
    EXPECT_EQ(error_of([&] { values = read(text, 3); }), "no error") << text;
    EXPECT_THAT(values, ElementsAre(0.5, -2, 3, 4, 5.25, 6)) << text;
  }
}

TEST_F(Csv, ReadsUtf16) {
  for (const bool big : {false, true}) {
    std::string bytes;
    for (const char16_t unit : std::u16string(u"\ufeffé\t温\r\n1\t\u22122\r\n")) {
      bytes += static_cast<char>(big ? unit >> 8U : unit);
      bytes += static_cast<char>(big ? unit : unit >> 8U);
    }
    EXPECT_THAT(read(bytes, 2), ElementsAre(1, -2));
    EXPECT_THAT(fault(bytes.substr(2), 2), HasSubstr("as UTF-8"));
    EXPECT_THAT(fault(bytes + "1", 2), HasSubstr("cut short"));
  }
}

TEST_F(Csv, ReadsAcrossBuffers) {
  std::string text = "a,b\r\n";
  for (int i = 0; i < 30000; i += 2) {
    text += std::to_string(i) + "," + std::to_string(i + 1) + "\r\n";
  }
  EXPECT_TRUE(read(text, 2) == counting(30000));
  EXPECT_THAT(fault(text + "1\r\n", 2), HasSubstr("line 15002 "));
}

TEST_F(Csv, TakesInputsAndLabelsFromOneFile) {
  for (const char* name : {"labelled.csv", "spreadsheet.csv", "pandas.csv"}) {
    EXPECT_THAT(read_all({fixture(name), {3}, 1}),
                ElementsAre(0.5, 1.25, -3, 4, 0.75, 6, 7.5, 8, 0.125, 10, 11.5, 1200.5));
    EXPECT_THAT(read_labels({fixture(name), 4, 4}, 3), ElementsAre(2, 0, 1, 2));
    EXPECT_THAT(SampleStream({fixture(name), {3}, 1}).notes(), ElementsAre(HasSubstr("without")));
  }
  for (const char* text : {"2\n0\n", "digit\n2\n0\n", "2,0", ",0\n0,2\n1,0\n", "0,0,1\n1,0,0\n"}) {
    EXPECT_THAT(read_labels({save(text), 2, 2}, 3), ElementsAre(2, 0)) << text;
  }
}

TEST_F(Csv, LeavesAnUnnamedExtraColumnToTheUser) {
  const auto path = save("1,5,6\n0,7,8\n");
  DataOptions options{path, {2}, 1};
  EXPECT_THAT(refusal(options), HasSubstr("--input-array 2:3 or 1:2"));
  options.array = "2:3";
  EXPECT_THAT(read_all(options), ElementsAre(5, 6, 7, 8));
  EXPECT_THAT(read_labels({path, 2, 2, "1"}, 2), ElementsAre(1, 0));
  options.array = "2:4";
  EXPECT_THAT(refusal(options), HasSubstr("within 1:3"));
  EXPECT_THAT(read_labels({save("a,Digit\n5,1\n"), 1, 1, "digit"}, 2), ElementsAre(1));
  const TargetFile two{save("label,target\n0,1\n"), 1, 1};
  EXPECT_THAT(error_of([&] { read_labels(two, 2); }), HasSubstr("could each be the labels"));
}

TEST_F(Csv, KeepsFirstRowsThatAreData) {
  EXPECT_THAT(read("0,1\n1,0\n", 2), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(read("0,1,2", 3), ElementsAre(0, 1, 2));
  EXPECT_THAT(read("True,False\nFALSE,TRUE\n", 2), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(read("0,1,2,3,4,5,6,7\n1,0,0,1,0,0,0,1\n", 8), ElementsAre(1, 0, 0, 1, 0, 0, 0, 1));
  EXPECT_THAT(SampleStream({fixture("numbered.csv"), {3}, 1}).notes(),
              ElementsAre(HasSubstr("read as a header")));
  for (const char* first : {"NA,2", "1,oops", "#N/A,2", "NA,NA", "1x,2x", ",5", "7"}) {
    EXPECT_THAT(fault(std::string(first) + "\n3,4\n5,6\n", 2), HasSubstr("line 1")) << first;
  }
}

TEST_F(Csv, RefusesWhatIsAmbiguous) {
  EXPECT_THAT(fault("0,1,2\n3,4,5\n", 3), HasSubstr("column numbers or data"));
  EXPECT_THAT(fault("0,1\n0.5,0.25\n", 2), HasSubstr("column numbers or data"));
  EXPECT_THAT(fault("1,234;5\n6;7\n", 2), AllOf(HasSubstr("line 1"), HasSubstr("thousands")));
  EXPECT_THAT(fault("5;1.234\n6;7\n", 2), HasSubstr("thousands"));
  EXPECT_THAT(read("1,234;5\n6;0,5\n", 2), ElementsAre(1.234F, 5, 6, 0.5));
  EXPECT_THAT(read("\"1,234\",0.5\n", 2), ElementsAre(1234, 0.5));
  EXPECT_THAT(fault("0,5;1\n0.5;1\n", 2), AllOf(HasSubstr("line 2"), HasSubstr("decimal comma")));
  EXPECT_THAT(refusal({save("0,5\n1,25\n"), {1}}), HasSubstr("may be a decimal comma"));
}

TEST_F(Csv, NamesTheLineOfAFault) {
  EXPECT_THAT(fault("1,2\n\n3,4,5\n6,7\n", 2), HasSubstr("line 3 "));
  EXPECT_THAT(fault("0,1,2\n.5,.5,.5,.5\n.5,.5,.5,.5\n", 4), HasSubstr("line 1 "));
  EXPECT_THAT(fault("1,2,3\n4,,6\n", 3), AllOf(HasSubstr("line 2, column 2"), HasSubstr("empty")));
  EXPECT_THAT(fault("1,2\n3,4 V\n", 2), HasSubstr("'4 V', which is not a number"));
  EXPECT_THAT(fault("1,2\n\"3,4\n", 2), HasSubstr("never closed"));
  EXPECT_THAT(fault("1,2\n3,nan\n", 2), HasSubstr("sample 1 "));
  EXPECT_THAT(fault("a,b\n", 2), HasSubstr("no rows of numbers"));
}

}  // namespace
}  // namespace lifc::testing
